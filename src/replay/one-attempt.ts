/** Narrows a recording to one attempt, for `replay --attempt`. */
import type { GatheredExchange } from '../capture/exchanges.js';
import { startsTurn, traitsOf } from '../model/labels.js';
import type { RecordOf } from '../model/records.js';
import { escapeRegExp } from '../model/text.js';
import type { Vocabulary } from '../model/vocabulary.js';
import { textOf } from './fields.js';
import type { KeyedRequest } from './request-key.js';

export interface AttemptSpan {
  start: RecordOf<'attempt.start'>;
  endLine: number;
}

export interface RecordedExchange extends GatheredExchange {
  /**
   * The exchange is outside the chosen attempt, and is kept in case the client repeats its set-up.
   */
  isSetUp?: boolean;
}

/** Finds the earlier prompt whose turn was still running when the attempt sent its own prompt. */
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

/**
 * Returns a test for whether a text contains one of these names as a whole word, plain or
 * JSON-escaped.
 */
function mentions(names: Set<string | undefined>): (text: string) => boolean {
  const spellings = [...names].flatMap((name) =>
    name ? [name, JSON.stringify(name).slice(1, -1)] : [],
  );
  const pattern = new RegExp(`(?<![\\w.-])(?:${spellings.map(escapeRegExp).join('|')})(?![\\w.-])`);
  return (text) => spellings.length > 0 && pattern.test(text);
}

/**
 * Keeps one attempt's exchanges, the streams that carried its events, and the set-up that a client
 * may repeat.
 */
export function narrowToAttempt(
  all: GatheredExchange[],
  { start, endLine }: AttemptSpan,
  vocabulary: Vocabulary,
  describe: (request: KeyedRequest) => string,
): RecordedExchange[] {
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
  // A turn's last events can arrive after its attempt ends. Keep them up to the next step in that
  // directory.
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

  const kept: RecordedExchange[] = [];
  const setUp = new Map<string, { exchange: RecordedExchange; relevance: number }>();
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
    // Only the reply to a write shows which session it created, and in which directory.
    const replyText = request.method === 'GET' || session ? '' : textOf(response);
    const createdSession = namesSession(replyText);
    const relevance = createdSession ? 2 : Number(namesDirectory(replyText));
    const isRelevant =
      session && sessions.size > 0
        ? sessions.has(session)
        : createdSession || !directory || directories.has(directory);
    const traits = traitsOf(vocabulary, label);
    const when = !label || (createdSession && !traits.submits) ? 'always' : traits.setUp;
    const isSetUp = when === 'always' || (when === 'afterwards' && seq > start.seq);
    const key = `${label} ${describe(request)}`;
    // Among equally relevant answers, prefer the last before the attempt, since it shows the state
    // at that time.
    const bestRelevance = setUp.get(key)?.relevance ?? -1;
    if (
      isRelevant &&
      isSetUp &&
      (relevance > bestRelevance || (relevance === bestRelevance && seq < start.seq))
    )
      setUp.set(key, { exchange: { ...exchange, isSetUp: true }, relevance });
  }
  return [...kept, ...[...setUp.values()].map(({ exchange }) => exchange)].sort(
    (left, right) => left.request.seq - right.request.seq,
  );
}
