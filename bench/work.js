// The workloads of the throughput benchmark. upstream.js serves their replies, which keep changing.

/** How many events each streamed reply holds. */
export const EVENTS = 2000;

const CHAT_REQUEST = JSON.stringify({
  model: 'bench',
  stream: true,
  messages: [{ role: 'user', content: 'Tell me a long story.' }],
});

const requests = { connections: 32, unit: 'req/s', perReply: 1 };
const events = { connections: 4, unit: 'events/s', perReply: EVENTS };

/** `setup` names the way that a proxy must be started for the workload (see subjects.js). */
export const workloads = {
  small: { title: '1 KB', setup: 'plain', path: '/small', ...requests },
  stored: { title: '30 KB, `--bodies full`', setup: 'storing', path: '/large', ...requests },
  skills: {
    title: 'Skill list',
    setup: 'plain',
    path: '/api/skill?location%5Bdirectory%5D=%2Fbench',
    ...requests,
  },
  events: { title: 'Events', setup: 'plain', path: '/api/event', ...events },
  tokens: {
    title: 'Model tokens',
    setup: 'model',
    path: '/v1/chat/completions',
    body: CHAT_REQUEST,
    ...events,
  },
  forward: { title: '1 KB, `--forward` with TLS', setup: 'forward', path: '/small', ...requests },
};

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
