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

/** Compares the delivered events of the types and kinds that the scenario names, in order. */
export function compareEvents(expected: ExpectedEvent[], log: AttemptLog): Finding | undefined {
  const named = log.events.filter((actual) => expected.some((each) => isNamed(each, actual)));
  const events = named.filter(({ delivered }) => delivered);
  // The server is not to blame for an order that a rule had a hand in.
  const disturbed = named.find(({ injected, delivered }) => injected || !delivered);
  let blameServer: Blame = log.auditsServer ? fail : insufficient;
  if (log.auditsServer && disturbed) {
    blameServer = (reason) => insufficient(`${reason}, and L${disturbed.line} is not native`);
  }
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
