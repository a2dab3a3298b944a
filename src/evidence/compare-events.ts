import { oneOrMany, type ExpectedEvent } from '../model/scenario.js';
import type { SummaryEvent } from '../model/summary.js';
import type { AttemptLog } from './attempt-log.js';
import { fail, insufficient, type Finding } from './finding.js';

function isNamed({ event }: ExpectedEvent, actual: SummaryEvent): boolean {
  return actual.event !== undefined && oneOrMany(event).includes(actual.event);
}

function meets(expected: ExpectedEvent, actual: SummaryEvent | undefined): boolean {
  if (!actual || !isNamed(expected, actual)) return false;
  return expected.injected === undefined || expected.injected === actual.injected;
}

function unexpected({ event, line, direction }: SummaryEvent, problem: string): Finding {
  const blame = direction === 'to-upstream' ? fail : insufficient;
  return blame(`the event ${event} (L${line}) ${problem}`);
}

/** Compares the delivered events of the types that the scenario names, in order. */
export function compareEvents(expected: ExpectedEvent[], log: AttemptLog): Finding | undefined {
  const events = log.events.filter(
    (actual) => actual.delivered && expected.some((each) => isNamed(each, actual)),
  );
  let at = 0;
  for (const wanted of expected) {
    const from = at;
    while (at - from < (wanted.count ?? Infinity) && meets(wanted, events[at])) at++;
    if (at - from >= (wanted.count ?? 1)) continue;
    const name = oneOrMany(wanted.event).join(' or ');
    const intruder = events[at];
    if (intruder) return unexpected(intruder, `is not the expected ${name}`);
    const needs = wanted.count ?? 'at least 1';
    return insufficient(
      `${name} came ${at - from} times by L${log.lastLine}; the row needs ${needs}`,
    );
  }
  const extra = events[at];
  return extra && unexpected(extra, 'is one more than the row expects');
}
