import type { GatheredExchange } from '../../../capture/exchanges.js';
import { digText } from '../../../model/json.js';
import { startsTurn, traitsOf } from '../../../model/labels.js';
import type { RecordOf } from '../../../model/records.js';
import type { Vocabulary } from '../../../model/vocabulary.js';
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
  const setUp = new Map<string, Recorded>();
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
    const about = session ?? digText(response.body, 'data', 'id');
    const place = directory ?? digText(response.body, 'data', 'location', 'directory');
    const isRelevant =
      about && sessions.size > 0 ? sessions.has(about) : !place || directories.has(place);
    const when = label ? traitsOf(vocabulary, label).setUp : 'always';
    const isSetUp = when === 'always' || (when === 'afterwards' && seq > start.seq);
    const key = `${label} ${describe(request)}`;
    // The last answer before the attempt is the one that was true for it.
    if (isRelevant && isSetUp && (seq < start.seq || !setUp.has(key)))
      setUp.set(key, { ...exchange, isSetUp: true });
  }
  return [...kept, ...setUp.values()].sort((left, right) => left.request.seq - right.request.seq);
}
