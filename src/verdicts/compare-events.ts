import type { Check } from '../model/gaps.js';
import { oneOrMany, type Expectation, type ExpectedEvent } from '../model/scenario.js';
import { isEventNamed, type AttemptLog, type LoggedEvent, type AttemptEnd } from './attempt-log.js';
import { compareFacts, showValue } from './compare-facts.js';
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

/** The delivered events that the scenario names, and how to assign the blame for a difference. */
interface Comparison {
  events: LoggedEvent[];
  lastLine: number;
  blameServer: (reason: string, excuse?: string) => Objection;
  blameFor: (event: LoggedEvent) => Blame;
  /** Why the server may not be at fault for an event that did not come. */
  excuseFor: (check: Check) => string | undefined;
}

/** Each event must fit the entry whose turn it is. */
function compareEveryEvent(
  expected: ExpectedEvent[],
  { events, lastLine, blameServer, blameFor, excuseFor }: Comparison,
): Objection | undefined {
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
    const excuse = excuseFor(inItsPlace ? 'replaced-event' : 'missing-event');
    // If there is a gap, a different event in this place may only mean that we missed the right
    // one.
    if (objection && inItsPlace && (!excuse || isEventNamed(wanted, inItsPlace))) return objection;
    const shortfall = `${name} came ${at - from} times by L${lastLine}; the row needs ${needs}`;
    return blameServer(shortfall, excuse);
  }
  const extra = events[at];
  if (!extra) return undefined;
  return blameFor(extra)(`${cited(extra)} is extra: the scenario expects no more of that name`);
}

/** Each entry needs an event that fits it, later than the one that the entry before it found. */
function compareIgnoringOthers(
  expected: ExpectedEvent[],
  { events, lastLine, blameServer, blameFor, excuseFor }: Comparison,
): Objection | undefined {
  let previous: LoggedEvent | undefined;
  for (const wanted of expected) {
    const { event, facts, count } = wanted;
    const differences = events.map((actual) => difference(wanted, actual, fail));
    const fitting = events.filter((_, at) => !differences[at]);
    const name = oneOrMany(event).join(' or ') + (facts ? ` with ${showValue(facts)}` : '');
    const counted = `${name} came ${fitting.length} times by L${lastLine}; the scenario expects ${count ?? 'at least 1'}`;
    const extra = fitting[count ?? Infinity];
    if (extra) return blameFor(extra)(`${cited(extra)} is extra: ${counted}`);

    const from = previous ? events.indexOf(previous) + 1 : 0;
    const next = events.find((_, at) => at >= from && !differences[at]);
    // An event whose facts cannot be read may be the missing one, or one too many.
    const unreadable = differences.find((found) => found?.result === 'INSUFFICIENT');
    if (unreadable && (!next || count !== undefined)) return unreadable;
    if (fitting.length < (count ?? 1)) return blameServer(counted, excuseFor('missing-event'));
    if (previous && !next && count !== 0)
      return blameServer(
        `${name} did not come after ${cited(previous)}`,
        excuseFor('missing-event'),
      );
    previous = next ?? previous;
  }
  return undefined;
}

/** Compares the delivered events of the types and kinds that the scenario names, in order. */
export function compareEvents(
  { events: expected = [], ignoreOtherEvents }: Expectation,
  log: AttemptLog,
  end: AttemptEnd,
): Objection | undefined {
  const named = eventsByAncestry(log).own.filter((actual) => log.expects(actual));
  const notFromServer = whyNotFromServer(named);
  const blameServer = (reason: string, excuse?: string): Objection => {
    if (!log.auditsServer) return insufficient(reason);
    const uncertainty = notFromServer ?? gapVoiding(['server-fail'], log, end) ?? excuse;
    return uncertainty ? insufficient(`${reason}; ${uncertainty}`) : fail(reason);
  };
  const compare = ignoreOtherEvents ? compareIgnoringOthers : compareEveryEvent;
  const objection = compare(expected, {
    events: named.filter(({ delivered }) => delivered),
    lastLine: log.lastLine,
    blameServer,
    blameFor: ({ direction }) => (direction === 'to-upstream' ? fail : blameServer),
    excuseFor: (check) =>
      log.auditsServer ? (gapVoiding([check], log, end) ?? neverAsked(log)) : undefined,
  });
  if (objection) return objection;
  const provesNothing =
    log.auditsServer && notFromServer && !expected.some(({ injected }) => injected);
  return provesNothing
    ? insufficient(`this shows nothing of the server: ${notFromServer}`)
    : undefined;
}
