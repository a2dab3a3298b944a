import type { GatheredExchange } from '../capture/exchanges.js';
import { startsTurn, traitsOf } from '../model/labels.js';
import type { RecordOf } from '../model/records.js';
import { escapeRegExp } from '../model/text.js';
import type { Vocabulary } from '../model/vocabulary.js';
import { textOf } from './fields.js';
import type { Keyed } from './request-key.js';

export interface AttemptSpan {
  start: RecordOf<'attempt.start'>;
  endLine: number;
}

export interface Recorded extends GatheredExchange {
  /** It lies outside the chosen attempt, and is there only in case the client asks. */
  isSetUp?: boolean;
}

/** The prompt, sent before the attempt, whose turn was still running when the attempt submitted. */
function runningPrompt(
  all: GatheredExchange[],
  submission: RecordOf<'request'> | undefined,
  startLine: number,
  vocabulary: Vocabulary,
): GatheredExchange | undefined {
  if (!submission) return undefined;
  const { session, seq } = submission;
  const lastTurnEvent = all
    .flatMap(({ messages }) => messages)
    .filter((message) => message.session === session && message.seq < seq)
    .findLast((message) => startsTurn(vocabulary, message) !== undefined);
  const { suffix = '' } = traitsOf(vocabulary, submission.label);
  const isRunning = lastTurnEvent && startsTurn(vocabulary, lastTurnEvent);
  if (!isRunning || !submission.facts?.[suffix]) return undefined;
  return all.findLast(
    ({ request }) =>
      request.seq < startLine &&
      request.session === session &&
      traitsOf(vocabulary, request.label).submits,
  );
}

/** Whether a text, JSON or not, has one of these names as a whole. */
function mentions(names: Set<string | undefined>): (text: string) => boolean {
  const spellings = [...names].flatMap((name) =>
    name ? [name, JSON.stringify(name).slice(1, -1)] : [],
  );
  const pattern = new RegExp(`(?<![\\w.-])(?:${spellings.map(escapeRegExp).join('|')})(?![\\w.-])`);
  return (text) => spellings.length > 0 && pattern.test(text);
}

/** One attempt's exchanges, the streams that carried its events, and the set-up that a client may repeat. */
export function narrowToAttempt(
  all: GatheredExchange[],
  { start, endLine }: AttemptSpan,
  vocabulary: Vocabulary,
  describe: (request: Keyed) => string,
): Recorded[] {
  const own = all.filter(({ request }) => request.attempt === start.attempt);
  const requests = own.map(({ request }) => request);
  const sessions = new Set(
    [start.session, ...requests.map(({ session }) => session)].filter(Boolean),
  );
  const directories = new Set([start.directory, ...requests.map(({ directory }) => directory)]);
  const running = runningPrompt(
    all,
    requests.find(({ label }) => traitsOf(vocabulary, label).submits),
    start.seq,
    vocabulary,
  );
  const fromLine = running?.request.seq ?? start.seq;
  // A turn's last events can trail its attempt. They stop at the directory's next step.
  const next = all.find(
    ({ request }) =>
      request.seq > endLine &&
      !traitsOf(vocabulary, request.label).background &&
      directories.has(request.directory),
  );
  const untilLine = next?.request.seq ?? Infinity;

  const narrowStream = (stream: GatheredExchange): GatheredExchange => {
    const belongs = (
      { attempt, session, directory, seq }: RecordOf<'message'>,
      at: number,
    ): boolean => {
      if (attempt === start.attempt) return true;
      if (!session && !directory) return at === 0 || (seq > fromLine && seq < endLine);
      return !attempt && sessions.has(session) && seq > fromLine && seq < untilLine;
    };
    const endedWithin = (stream.response?.seq ?? Infinity) < endLine;
    return {
      ...stream,
      messages: stream.messages.filter(belongs),
      response: endedWithin ? stream.response : undefined,
    };
  };

  const kept: Recorded[] = [];
  const setUp = new Map<string, { exchange: Recorded; closeness: number }>();
  const [namesSession, namesDirectory] = [mentions(sessions), mentions(directories)];
  for (const exchange of all) {
    const { request, response } = exchange;
    const { seq, label = '', session, directory } = request;
    const isOwn = request.attempt === start.attempt || exchange === running;
    if (exchange.start) {
      const overlaps = seq < endLine && (response?.seq ?? Infinity) > fromLine;
      if (isOwn || overlaps) kept.push(narrowStream(exchange));
      continue;
    }
    if (isOwn) kept.push(exchange);
    if (isOwn || seq > untilLine || response?.outcome !== 'complete' || response.injected) continue;
    // Which session a write made, and where, shows only in its reply.
    const made = request.method === 'GET' || session ? '' : textOf(response);
    const madeSession = namesSession(made);
    const closeness = madeSession ? 2 : Number(namesDirectory(made));
    const isRelevant =
      session && sessions.size > 0
        ? sessions.has(session)
        : madeSession || !directory || directories.has(directory);
    const traits = traitsOf(vocabulary, label);
    const when = !label || (madeSession && !traits.submits) ? 'always' : traits.setUp;
    const isSetUp = when === 'always' || (when === 'afterwards' && seq > start.seq);
    const key = `${label} ${describe(request)}`;
    // The last answer before the attempt is the one that was true for it.
    const rival = setUp.get(key)?.closeness ?? -1;
    if (isRelevant && isSetUp && (closeness > rival || (closeness === rival && seq < start.seq)))
      setUp.set(key, { exchange: { ...exchange, isSetUp: true }, closeness });
  }
  return [...kept, ...[...setUp.values()].map(({ exchange }) => exchange)].sort(
    (left, right) => left.request.seq - right.request.seq,
  );
}
