import { answersTo } from '../model/labels.js';
import { oneOrMany, type ExpectedEvent } from '../model/scenario.js';
import type { AttemptLog, LoggedEvent } from './attempt-log.js';
import { compareFacts } from './compare-facts.js';
import { fail, insufficient, type Blame, type Finding } from './finding.js';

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

/** An attempt that names its session hears that session, its descendants, and what names none. */
function ownEvents({ events, start }: AttemptLog): LoggedEvent[] {
  if (start.session === undefined) return events;
  const family = new Set<unknown>([undefined, start.session]);
  return events.filter(({ session, facts }) => {
    if (facts?.['parent'] !== undefined && family.has(facts['parent'])) family.add(session);
    return family.has(session);
  });
}

/**
 * Compares the delivered events of the types and kinds that the scenario names, in order.
 * `excuse` is why the server may not be to blame for a difference.
 */
export function compareEvents(
  expected: ExpectedEvent[],
  log: AttemptLog,
  excuse: string | undefined,
): Finding | undefined {
  const named = ownEvents(log).filter((actual) => log.expects(actual));
  const events = named.filter(({ delivered }) => delivered);
  const disturbed = named.find(({ injected, delivered }) => injected || !delivered);
  const doubt = disturbed ? `L${disturbed.line} is not native` : excuse;
  const blameServer: Blame = (reason) => {
    if (!log.auditsServer) return insufficient(reason);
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
    return (
      finding ??
      blameServer(`${name} came ${at - from} times by L${log.lastLine}; the row needs ${needs}`)
    );
  }
  const extra = events[at];
  return extra && blameFor(extra)(`${cited(extra)} is one more than the row expects`);
}
