export const EVENTS = 2000;
export const DOWNLOAD_MB = 500;
export const CONNECTIONS = 32;

const DIRECTORY = 'location%5Bdirectory%5D=%2Fbench';
const requests = (name, path) => ({
  name: `${name}, req/s`,
  path,
  connections: CONNECTIONS,
  units: 1,
});

/** `units` is how many of what is counted one reply holds. */
export const workloads = [
  requests('1 KB JSON', '/small'),
  requests('30 KB JSON', '/large'),
  requests('changing 30 KB', '/large?changing'),
  requests('skill list', `/api/skill?${DIRECTORY}`),
  requests('changing skill list', `/api/skill?changing&${DIRECTORY}`),
  { name: 'SSE, events/s', path: '/api/event', connections: 4, units: EVENTS },
];

/** A list of small records, as an API would give. */
export function jsonOfSize(bytes) {
  const data = [];
  while (JSON.stringify({ data }).length < bytes - 60) {
    const n = data.length;
    data.push({
      id: `item-${n}`,
      title: `Item number ${n} of the list`,
      tags: ['alpha', 'beta'],
      size: n * 37,
      done: n % 2 === 0,
    });
  }
  return Buffer.from(JSON.stringify({ data }));
}
