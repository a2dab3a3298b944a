// Prints the results as Markdown. A figure that could not be measured is shown as a dash.
import { workloads } from './work.js';

/** Returns NaN if there are no values, or if any round failed. */
function median(values = []) {
  if (values.length === 0 || values.some((value) => !Number.isFinite(value))) return NaN;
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

/** Compares two subjects within each round, and returns the median of those comparisons. */
function compareRounds(subject, other, key, compare) {
  const others = other?.results[key];
  return median(others?.map((result, round) => compare(subject.results[key][round], result)));
}

/** For a workload and a peer, the least that faultline's throughput should be over the peer's. */
const RATIO_TARGETS = [
  ['small', 'last release', 1],
  ['skills', 'last release', 2.5],
  ['stored', 'WireMock', 1],
  ['events', 'Mockttp', 0.5],
  ['forward', 'Mockttp', 3],
  ['forward', 'mitmdump', 3],
];
const STALL_TARGETS = ['WebSocket message', 'stdio line', 'Edited reply'];
const MAX_WAIT_MS = 100;
const MAX_MEMORY_MB = 130;
const MAX_DEPENDENCIES_MB = 40;

function targetRow(work, target, measured, shownValue, isMet) {
  return [
    work,
    target,
    ...(Number.isFinite(measured) ? [shownValue, isMet ? 'yes' : 'no'] : ['-', '-']),
  ];
}

const atLeast = (work, least, ratio) =>
  targetRow(work, `${shown(least, 1)} or more`, ratio, shown(ratio, 2), ratio >= least);
const atMost = (work, most, unit, value) =>
  targetRow(work, `${most} ${unit} or less`, value, `${shown(value)} ${unit}`, value <= most);

export function printTargets({ throughput, stall = [], dependenciesMb }) {
  const [ours, ...peers] = throughput?.subjects ?? [];
  const ratios = RATIO_TARGETS.map(([key, name, least]) => {
    const peer = peers.find((each) => each.name === name);
    const ratio = compareRounds(ours, peer, key, (a, b) => a.perSecond / b.perSecond);
    return atLeast(`${workloads[key].title}: throughput over ${name}`, least, ratio);
  });
  const waits = STALL_TARGETS.map((name) => {
    const all = stall.filter((each) => each.name === name).map(({ waitMs }) => waitMs);
    const work = `${name}, up to 30 MB: longest wait of a small request`;
    return atMost(work, MAX_WAIT_MS, 'ms', Math.max(...all));
  });
  table(
    'Targets',
    ['Work', 'Target', 'Measured', 'Met'],
    [
      ...ratios,
      ...waits,
      atMost('Peak memory in the throughput workloads', MAX_MEMORY_MB, 'MB', ours?.peakMb),
      atMost('Installed dependencies', MAX_DEPENDENCIES_MB, 'MB', dependenciesMb),
    ],
  );
}

export function printThroughput({ subjects, direct }, starts) {
  const works = Object.entries(workloads);
  const rate = ({ results }, key, { perReply }) =>
    median(results[key]?.map(({ perSecond }) => perSecond * perReply));
  table(
    'Throughput',
    ['Proxy', ...works.map(([, { title, unit }]) => `${title} (${unit})`)],
    subjects.map((subject) => [
      subject.name,
      ...works.map(([key, work]) => shown(rate(subject, key, work))),
    ]),
  );
  const added = (subject, percentile) =>
    compareRounds(subject, direct, 'latency', (a, b) => a[percentile] - b[percentile]);
  table(
    'Latency, memory and start-up',
    ['Proxy', 'Added p50 (ms)', 'Added p99 (ms)', 'Peak memory (MB)', 'Time to ready (ms)'],
    subjects.map((subject) => [
      subject.name,
      shown(added(subject, 'p50'), 2),
      shown(added(subject, 'p99'), 2),
      shown(subject.peakMb),
      shown(median(starts[subject.name])),
    ]),
  );
}

export function printStalls(stalls) {
  table(
    'The longest wait of a small request',
    ['While this passes', 'Wait (ms)', 'Event loop busy (ms)'],
    stalls.map(({ name, megabytes, waitMs, busyMs }) => [
      `${name}, ${megabytes} MB`,
      shown(waitMs),
      shown(busyMs),
    ]),
  );
}

export function printTaps({ attached, alone }) {
  const [attachedMs, aloneMs] = [attached, alone].map((times) => shown(median(times)));
  console.log(
    `\n\`faultline stdio\` adds ${aloneMs} ms to an agent's start, or ${attachedMs} ms with \`--attach\`.`,
  );
}

export function printTurns({ direct, proxied }) {
  const [directMs, proxiedMs] = [direct, proxied].map((times) => shown(median(times)));
  console.log(
    `\nA turn of the real T3 takes ${directMs} ms directly and ${proxiedMs} ms through faultline (the median of ${direct.length}).`,
  );
}
