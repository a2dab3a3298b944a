import { oneOrMany, type ExpectedEvent } from '../model/scenario.js';
import { isEventNamed, type AttemptLog, type LoggedEvent, type AttemptEnd } from './attempt-log.js';
import { compareFacts } from './compare-facts.js';
import { gapVoiding } from './evidence-gaps.js';
import { fail, insufficient, citeRequest, type Blame, type Objection } from './objection.js';
import { eventsByAncestry } from './agent-sessions/index.js';
import type { LoggedStep } from './logged-step.js';

function cited({ event, kind, line }: LoggedEvent): string {
  return `the event ${event ?? kind} (L${line})`;
}

function difference(
  wanted: ExpectedEvent,
  actual: LoggedEvent,
  blame: Blame,
): Objection | undefined {
  if (!isEventNamed(wanted, actual) || (wanted.injected ?? actual.injected) !== actual.injected) {
    return blame(`${cited(actual)} is not the expected ${oneOrMany(wanted.event).join(' or ')}`);
  }
  return compareFacts(wanted.facts ?? {}, actual, cited(actual), blame);
}

/**
 * Why these events say nothing about the server: a rule touched one, or the client sent them all.
 */
function whyNotFromServer(named: LoggedEvent[]): string | undefined {
  const disturbed = named.find(({ injected, delivered }) => injected || !delivered);
  if (disturbed) return `L${disturbed.line} is not native`;
  const [first] = named;
  if (first && named.every(({ direction }) => direction === 'to-upstream'))
    return `it was the client that sent ${cited(first)}`;
  return undefined;
}

/**
 * A server cannot be blamed for a missing event if the request that causes it never reached it. This
 * returns the reason to think so, or undefined if there is none.
 */
function neverAsked({ steps, start, hasPrompts }: AttemptLog): string | undefined {
  const withheld = steps.find(({ wasWithheld }) => wasWithheld);
  const isForwardedRetry = (step: LoggedStep): boolean =>
    step.name === withheld?.name && !step.wasWithheld;
  if (withheld && !steps.some(isForwardedRetry))
    return `a rule kept ${citeRequest(withheld)} from the server`;
  const needsPrompt = start.scenario?.message && hasPrompts;
  return needsPrompt && !steps.some(({ traits }) => traits.submits)
    ? "the scenario's message was never sent"
    : undefined;
}

/** Compares the delivered events of the types and kinds that the scenario names, in order. */
export function compareEvents(
  expected: ExpectedEvent[],
  log: AttemptLog,
  end: AttemptEnd,
): Objection | undefined {
  const named = eventsByAncestry(log).own.filter((actual) => log.expects(actual));
  const events = named.filter(({ delivered }) => delivered);
  const notFromServer = whyNotFromServer(named);
  const blameServer = (reason: string, excuse?: string): Objection => {
    if (!log.auditsServer) return insufficient(reason);
    const uncertainty = notFromServer ?? gapVoiding(['server-fail'], log, end) ?? excuse;
    return uncertainty ? insufficient(`${reason}; ${uncertainty}`) : fail(reason);
  };
  const blameFor = ({ direction }: LoggedEvent): Blame =>
    direction === 'to-upstream' ? fail : blameServer;

  let at = 0;
  for (const wanted of expected) {
    const from = at;
    let objection: Objection | undefined;
    for (
      let next = events[at];
      next && at - from < (wanted.count ?? Infinity);
      next = events[++at]
    ) {
      objection = difference(wanted, next, blameFor(next));
      if (objection) break;
    }
    if (at - from >= (wanted.count ?? 1)) continue;
    const name = oneOrMany(wanted.event).join(' or ');
    const needs = wanted.count ?? 'at least 1';
    const inItsPlace = events[at];
    const excuse = log.auditsServer
      ? (gapVoiding([inItsPlace ? 'replaced-event' : 'missing-event'], log, end) ?? neverAsked(log))
      : undefined;
    // If there is a gap, a different event in this place may only mean that we missed the right
    // one.
    if (objection && inItsPlace && (!excuse || isEventNamed(wanted, inItsPlace))) return objection;
    const shortfall = `${name} came ${at - from} times by L${log.lastLine}; the row needs ${needs}`;
    return blameServer(shortfall, excuse);
  }
  const extra = events[at];
  if (extra) return blameFor(extra)(`${cited(extra)} is one more than the row expects`);
  const provesNothing =
    log.auditsServer && notFromServer && !expected.some(({ injected }) => injected);
  return provesNothing
    ? insufficient(`this shows nothing of the server: ${notFromServer}`)
    : undefined;
}
