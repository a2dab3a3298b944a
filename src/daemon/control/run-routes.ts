import { Readable } from 'node:stream';
import { z } from 'zod';
import type { Line } from '../../capture/lines.js';
import { lineAt, tail, waitForRecord, type RecordFilter } from '../../capture/tail.js';
import type { Run } from '../../engine/run.js';
import {
  recordsQuery,
  runRequest,
  status,
  waitQuery,
  type Status,
  type WaitQuery,
} from '../../model/control.js';
import { formatDuration } from '../../model/duration.js';
import { FaultlineError } from '../../model/errors.js';
import { answersTo } from '../../model/labels.js';
import { captureLine, type CaptureRecord } from '../../model/records.js';
import { compilePath } from '../../rules/matcher.js';
import { splitTarget } from '../../wire/http.js';
import { requireAttempt } from './attempt-routes.js';
import { requireWords, route, type Controlled, type ControlRoute } from './route.js';

const DEFAULT_WAIT_MS = 10_000;

function statusOf(proxy: Controlled): Status {
  const { capture, journal, arming, attempts, exchanges, holds } = proxy.run;
  const { run, name, upstream } = capture.facts;
  return {
    run,
    name,
    capture: capture.directory,
    proxy: proxy.url,
    upstream,
    upstreams: proxy.upstreams,
    vocabulary: proxy.dialect.vocabulary,
    seq: journal.seq,
    t: journal.now(),
    armed: arming.all.map(({ rule, attempt, fired }) => ({ rule: rule.id, attempt, fired })),
    attempts: [...attempts.open.values()].map(({ id, directory, log }) => ({
      id,
      directory,
      seq: log.start.seq,
    })),
    exchanges: exchanges.list().map((exchange) => exchange.describe()),
    holds: holds.all(),
  };
}

/** No line of an attempt comes before its start, so reading can begin there. */
function firstUsefulLine({ attempts }: Run, attempt: string | undefined, after = 0): number {
  if (attempt === undefined) return after;
  const start = attempts.open.get(attempt)?.log.start.seq ?? attempts.finished.startLine(attempt);
  return Math.max(after, (start ?? 1) - 1);
}

function pathOf(record: CaptureRecord): string | undefined {
  if (record.type === 'request') return splitTarget(record.url).path;
  return 'path' in record ? record.path : undefined;
}

const TRAFFIC = ['request', 'response.start', 'message', 'response'];

function filterOf({ event, path, ...fields }: Omit<WaitQuery, 'after' | 'timeout'>): RecordFilter {
  const fits = path === undefined ? undefined : compilePath(path);
  return {
    ...fields,
    event:
      event &&
      ((record) => record.type !== 'request' && 'direction' in record && answersTo(record, event)),
    path: fits && ((record) => fits(pathOf(record))),
  };
}

async function* asText(batches: AsyncIterable<Line[]>): AsyncGenerator<string | Buffer> {
  for await (const lines of batches) {
    let text = '';
    for (const line of lines) {
      if (line.pieces && text) yield text;
      if (line.pieces) yield* line.pieces;
      text = line.pieces ? '\n' : `${text}${line.text}\n`;
    }
    if (text) yield text;
  }
}

export const runRoutes: ControlRoute[] = [
  route({
    method: 'GET',
    path: '/health',
    summary: 'Liveness; it needs no token',
    reply: z.object({ status: z.literal('ok') }),
    handle: () => ({ status: 'ok' }),
  }),
  route({
    method: 'GET',
    path: '/status',
    summary: 'The run, its armed rules, and what is open',
    reply: status,
    handle: ({ proxy }) => statusOf(proxy),
  }),
  route({
    method: 'GET',
    path: '/wait',
    summary: 'The first matching record, already written or still to come',
    query: waitQuery,
    reply: captureLine,
    async handle({ proxy, run, query: { after, timeout = DEFAULT_WAIT_MS, ...filter }, gone }) {
      requireWords(proxy.dialect, filter);
      if (filter.type !== 'attempt.start') await requireAttempt(run, filter.attempt);
      // A fault on another upstream was asked for by name, so a wait for any fault includes it.
      if (TRAFFIC.includes(filter.type))
        filter.upstream ??= proxy.dialect.vocabulary.defaultUpstream;
      const from = firstUsefulLine(run, filter.attempt, after);
      const record = await waitForRecord(run.journal, from, filterOf(filter), timeout, gone);
      // Send the line from the file: the record in memory lacks large fields, and may have rounded a
      // body's numbers.
      if (record && (run.storesBodies || run.journal.outlines.has(record.seq)))
        return Readable.from(asText(lineAt(run.journal, record.seq)), { objectMode: false });
      if (record) return record;
      if (run.journal.closed) throw new FaultlineError('conflict', 'the run ended first');
      throw new FaultlineError(
        'timeout',
        `no such ${filter.type} record within ${formatDuration(timeout)}`,
      );
    },
  }),
  route({
    method: 'GET',
    path: '/records',
    summary: 'The capture, a record on each line',
    query: recordsQuery,
    reply: captureLine,
    contentType: 'application/x-ndjson',
    async handle({ run, query: { after, attempt, follow }, gone }) {
      if (!follow) await requireAttempt(run, attempt);
      const from = firstUsefulLine(run, attempt, after);
      const lines = tail(run.journal, from, { attempt }, follow ? gone : undefined);
      return Readable.from(asText(lines), { objectMode: false });
    },
  }),
  route({
    method: 'POST',
    path: '/runs',
    summary: 'Finish this capture and start the next, as a restart would',
    status: 201,
    body: () => runRequest,
    reply: status,
    handle({ proxy, body }) {
      proxy.nextRun(body.name, body.meta ?? {});
      return statusOf(proxy);
    },
  }),
];
