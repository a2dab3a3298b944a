import { answersTo } from '../model/labels.js';
import { oneOrMany, type ExpectedEvent } from '../model/scenario.js';
import type { AttemptLog, LoggedEvent, Moment } from './attempt-log.js';
import { compareFacts } from './compare-facts.js';
import { gapVoiding } from './evidence-gaps.js';
import { fail, insufficient, requested, type Blame, type Finding } from './finding.js';
import { eventsByKin } from './agent-sessions/child-sessions.js';
import type { LoggedStep } from './logged-step.js';

function isNamed({ event }: ExpectedEvent, actual: LoggedEvent): boolean {
  return oneOrMany(event).some((name) => answersTo(actual, name));
}

function cited({ event, kind, line }: LoggedEvent): string {
  return `the event ${event ?? kind} (L${line})`;
}

function difference(wanted: ExpectedEvent, actual: LoggedEvent, blame: Blame): Finding | undefined {
  if (!isNamed(wanted, actual) || (wanted.injected ?? actual.injected) !== actual.injected) {
    return blame(`${cited(actual)} is not the expected ${oneOrMany(wanted.event).join(' or ')}`);
  }
  return compareFacts(wanted.facts ?? {}, actual, cited(actual), blame);
}

/** Why these events are not all the server's own doing, if that is so. */
function notTheServers(named: LoggedEvent[]): string | undefined {
  const disturbed = named.find(({ injected, delivered }) => injected || !delivered);
  if (disturbed) return `L${disturbed.line} is not native`;
  const [first] = named;
  if (first && named.every(({ direction }) => direction === 'to-upstream'))
    return `it was the client that sent ${cited(first)}`;
  return undefined;
}

/** Why the server may have had no cause to send an event. */
function neverAsked({ steps, start, hasPrompts }: AttemptLog): string | undefined {
  const kept = steps.find(({ wasWithheld }) => wasWithheld);
  const isMadeGood = (step: LoggedStep): boolean => step.label === kept?.label && !step.wasWithheld;
  if (kept && !steps.some(isMadeGood)) return `a rule kept ${requested(kept)} from the server`;
  const needsPrompt = start.scenario?.message && hasPrompts;
  return needsPrompt && !steps.some(({ traits }) => traits.submits)
    ? "the scenario's message was never sent"
    : undefined;
}

/** Compares the delivered events of the types and kinds that the scenario names, in order. */
export function compareEvents(
  expected: ExpectedEvent[],
  log: AttemptLog,
  end: Moment,
): Finding | undefined {
  const named = eventsByKin(log).own.filter((actual) => log.expects(actual));
  const events = named.filter(({ delivered }) => delivered);
  const foreign = notTheServers(named);
  const blameServer = (reason: string, excuse?: string): Finding => {
    if (!log.auditsServer) return insufficient(reason);
    const doubt = foreign ?? gapVoiding(['server-fail'], log, end) ?? excuse;
    return doubt ? insufficient(`${reason}; ${doubt}`) : fail(reason);
  };
  const blameFor = ({ direction }: LoggedEvent): Blame =>
    direction === 'to-upstream' ? fail : blameServer;

  let at = 0;
  for (const wanted of expected) {
    const from = at;
    let finding: Finding | undefined;
    for (
      let next = events[at];
      next && at - from < (wanted.count ?? Infinity);
      next = events[++at]
    ) {
      finding = difference(wanted, next, blameFor(next));
      if (finding) break;
    }
    if (at - from >= (wanted.count ?? 1)) continue;
    const name = oneOrMany(wanted.event).join(' or ');
    const needs = wanted.count ?? 'at least 1';
    const inItsPlace = events[at];
    const excuse = log.auditsServer
      ? (gapVoiding([inItsPlace ? 'replaced-event' : 'missing-event'], log, end) ?? neverAsked(log))
      : undefined;
    // Another event in its place may only mean that it was missed.
    if (finding && inItsPlace && (!excuse || isNamed(wanted, inItsPlace))) return finding;
    const shortfall = `${name} came ${at - from} times by L${log.lastLine}; the row needs ${needs}`;
    return blameServer(shortfall, excuse);
  }
  const extra = events[at];
  if (extra) return blameFor(extra)(`${cited(extra)} is one more than the row expects`);
  const isUnearned = log.auditsServer && foreign && !expected.some(({ injected }) => injected);
  return isUnearned ? insufficient(`this shows nothing of the server: ${foreign}`) : undefined;
}
