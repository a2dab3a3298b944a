import { stepNotation } from '../verdicts/notation.js';
import { formatDuration } from '../model/duration.js';
import { NO_VOCABULARY } from '../model/labels.js';
import { INJECTED, type CaptureRecord, type UnusedExchange } from '../model/records.js';
import { printable } from '../model/text.js';
import type { Faultline } from '../daemon/start.js';

const MAX_UNUSED_SHOWN = 200;

/** A client cannot connect to a wildcard address such as 0.0.0.0, so show loopback instead. */
const reachable = (url: string): string => url.replace(/\/\/(0\.0\.0\.0|\[::\]):/, '//127.0.0.1:');

export function banner({
  capture,
  upstream,
  upstreams,
  forward,
  ca,
  token,
  profile,
  ...ports
}: Faultline): string {
  const [proxy, control] = [ports.proxy, ports.control].map(reachable);
  const authorization = token ? ' -H "Authorization: Bearer $FAULTLINE_TOKEN"' : '';
  const attempt = JSON.stringify({ rules: profile.exampleRule && [profile.exampleRule] });
  const addresses = Object.entries(upstreams ?? { 'Server URL': proxy ?? '' });
  return [
    `faultline is recording, in front of ${upstreams ? Object.keys(upstreams).join(', ') : upstream}`,
    ...addresses.map(([name, address]) => `  ${name.padEnd(10)}  ${reachable(address)}`),
    ...(forward
      ? [`  Forward     ${reachable(forward)} (HTTP/1.1 only)`, `  Trust       ${ca}`]
      : []),
    `  Timeline    ${control}/`,
    `  Capture     ${capture}`,
    `  Try         curl ${control}/attempts${authorization} -d '${attempt}'`,
  ].join('\n');
}

export function unusedList(unused: UnusedExchange[]): string {
  const lines = unused
    .slice(0, MAX_UNUSED_SHOWN)
    .map(({ line, label, method, url }) => `  L${line} ${label ?? '-'} ${method} ${url}`);
  return [`Unused exchanges of the recording, also in run.end: ${unused.length}`, ...lines].join(
    '\n',
  );
}

/** Turns records into the lines that a terminal shows: one for each labelled exchange. */
export function liveView(show: (line: string) => void): (record: CaptureRecord) => void {
  const requests = new Map<number, Extract<CaptureRecord, { type: 'request' }>>();
  let vocabulary = NO_VOCABULARY;
  const describe = (record: CaptureRecord): string | undefined => {
    if (record.type === 'run.start') {
      requests.clear();
      vocabulary = record.vocabulary ?? vocabulary;
    }
    if (record.type === 'request' && record.label) requests.set(record.exchange, record);
    if (record.type === 'attempt.start') return 'attempt opened';
    if (record.type === 'attempt.end') {
      return `attempt ended: ${record.summary?.notation} ${record.summary?.verdict?.result ?? ''}`;
    }
    if (record.type === 'fault' && (record.direction || record.action.startsWith('hold'))) {
      return `${record.event ?? record.label ?? 'request'}: ${record.action}  ${INJECTED} (${record.rule})`;
    }
    if (record.type !== 'response' || !(record.label || record.injected)) return undefined;
    const {
      exchange,
      label = `#${exchange}`,
      injected,
      status,
      outcome,
      durationMs,
      rule,
    } = record;
    const facts = { ...requests.get(exchange)?.facts, ...record.facts };
    requests.delete(exchange);
    const ending = [status, outcome, record.error?.code];
    return [
      stepNotation({ label, upstream: record.upstream, injected, facts, result: 'ok' }, vocabulary),
      ending.filter((part) => part !== undefined && part !== 'complete').join(' '),
      formatDuration(durationMs),
      injected ? `${INJECTED} (${rule})` : '',
    ].join('  ');
  };
  return (record) => {
    const text = describe(record);
    if (text)
      show(printable(`${`L${record.seq}`.padEnd(6)} ${record.attempt ?? '-'}  ${text}`.trimEnd()));
  };
}
