import { formatDuration } from '../../model/duration.js';
import { OUTCOME } from '../../runner/attempt.js';
import { lastOf } from '../chain.js';
import type { Observation } from '../observation.js';
import type { Oracle, TrialEvidence } from './oracle.js';

/** A backoff is taken to grow by no more than this from one retry to the next. */
const BACKOFF_GROWTH = 4;

/**
 * A client that has met the same fault several times has shown that it notices and retries. Its
 * latest silence is then just another timeout or backoff, unless it is far longer than the others.
 */
function isStillRetrying({ firings, times }: Observation): boolean {
  return [...firings.values()].some((fired) => {
    const waits = fired.slice(1).map((time, index) => time - (fired[index] ?? time));
    const silence = (times.outcome ?? Infinity) - (fired.at(-1) ?? 0);
    return silence < BACKOFF_GROWTH * Math.max(0, ...waits);
  });
}

/**
 * The proxy never closes a connection on which it made up an error, as a real server does once that
 * is idle. A client that left the error unread can then give its usual result, and yet not exit.
 */
function isKeptAliveByProxy({ chain, observation, baseline }: TrialEvidence): boolean {
  const { outcome, hadOpenRequest } = observation;
  const hasUsualResult = outcome.text !== '' && outcome.text === baseline.text;
  return lastOf(chain).fault.category === 'error-reply' && hasUsualResult && !hadOpenRequest;
}

const SETTLE_ON_END = 'When a reply ends or breaks too soon, fail the call or send it again.';

export const stuck: Oracle = {
  name: 'stuck',
  severity: 'medium',
  meaning: 'The client neither finishes nor reports a failure.',
  usualFix: 'Make sure that every failure ends the call, and set a timeout on the whole call.',
  fixFor: {
    'no-reply': 'Set a timeout on every try of the request, and let it cover the whole reply.',
    'silent-body':
      'Keep the timeout running until the body has been read, or set an idle timeout on it.',
    heartbeats: 'Restart the idle timeout only on real content, or set a deadline for the reply.',
    'broken-body': SETTLE_ON_END,
    'short-body': SETTLE_ON_END,
  },
  ifIntended: 'If the client does have a longer timeout, raise --patience above it.',
  unreliableIfVaries: 'finishing',
  judge(evidence) {
    const { observation, patienceMs } = evidence;
    if (observation.outcome.status !== 'stuck') return [];
    if (isStillRetrying(observation) || isKeptAliveByProxy(evidence)) return [];
    const oneOf = [{ status: 'completed' }, { status: 'failed' }];
    return [
      {
        whatHappened: `the client is still waiting after ${formatDuration(patienceMs)}`,
        expect: { notes: [{ name: OUTCOME, oneOf }] },
      },
    ];
  },
};
