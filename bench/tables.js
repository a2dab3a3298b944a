import { DOWNLOAD_MB, workloads } from './work.js';

/** NaN if any round failed. */
function median(values) {
  if (values.some((value) => !Number.isFinite(value))) return NaN;
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

const shown = (value, digits = 0) =>
  Number.isFinite(value)
    ? value.toLocaleString('en', { minimumFractionDigits: digits, maximumFractionDigits: digits })
    : '-';

function table(title, head, rows) {
  const lines = [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  console.log(`\n### ${title}\n\n${lines.join('\n')}`);
}

/** Each figure of one round is set against the other subject's in that same round. */
function paired(subject, other, key, compare) {
  return median(
    subject.results[key].map((result, round) => compare(result, other.results[key][round])),
  );
}

export function printThroughput(running) {
  const [facts, full, ...peers] = running;
  const direct = running.at(-1);
  const [small, large, changing] = workloads;
  const stored = [large, changing];
  const title = ({ name }) => name.split(',')[0];
  const rate = (subject, key) => median(subject.results[key].map(({ perSecond }) => perSecond));
  const ratio = (ours, peer, key) =>
    shown(
      paired(ours, peer, key, (a, b) => a.perSecond / b.perSecond),
      2,
    );
  const storing = (peer) => peers.find(({ name }) => name === `${peer.name} --bodies full`) ?? peer;
  const added = (subject, percentile) =>
    paired(subject, direct, 'latency', (a, b) => a[percentile] - b[percentile]);

  table(
    "faultline's throughput over each peer's",
    ['Peer', ...workloads.map(title), ...stored.map((work) => `${title(work)}, \`--bodies full\``)],
    peers
      .filter(({ name }) => !name.includes('--'))
      .map((peer) => [
        peer.name,
        ...workloads.map(({ name }) => ratio(facts, peer, name)),
        ...stored.map(({ name }) => ratio(full, storing(peer), name)),
      ]),
  );
  table(
    'Throughput',
    [
      'Proxy',
      small.name,
      'the same, a new token each',
      ...workloads.slice(1).map(({ name }) => name),
      'download, MB/s',
    ],
    running.map((subject) => [
      subject.name,
      ...[
        small,
        { name: 'tokens', units: 1 },
        ...workloads.slice(1),
        { name: 'download', units: DOWNLOAD_MB },
      ].map(({ name, units }) => shown(rate(subject, name) * units)),
    ]),
  );
  table(
    'Latency and memory',
    ['Proxy', 'added p50, ms', 'added p99, ms', 'peak MB, 1 KB work', 'peak MB, all work'],
    running
      .slice(0, -1)
      .map((subject) => [
        subject.name,
        ...['p50', 'p99'].map((percentile) => shown(added(subject, percentile), 3)),
        ...[subject.peakSmall, subject.peakAll].map((value) => shown(value)),
      ]),
  );
}

export function printStarts(starts, taps) {
  const bare = starts['bare @fastify/http-proxy'];
  const overBare = (times) => median(times.map((ms, round) => ms / bare?.[round]));
  table(
    'Time to ready',
    ['Proxy', 'ms', "over the bare plugin's"],
    Object.entries(starts).map(([name, times]) => [
      name,
      shown(median(times)),
      shown(overBare(times), 2),
    ]),
  );
  table(
    "What the tap adds to an agent's start",
    ['`faultline stdio`', 'ms'],
    Object.entries(taps).map(([name, times]) => [name, shown(median(times))]),
  );
}

export function printTurns({ direct, proxied }) {
  const row = (name, times) => [
    name,
    ...[median(times), Math.min(...times), Math.max(...times)].map((ms) => shown(ms)),
  ];
  table(
    'A turn of the real T3',
    [`${direct.length} turns`, 'median, ms', 'fastest', 'slowest'],
    [row('direct', direct), row('through faultline', proxied)],
  );
}
