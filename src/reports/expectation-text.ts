import { showValue } from '../verdicts/compare-facts.js';
import { expectedNotes, oneOrMany, type Expectation } from '../model/scenario.js';

/** Such as `(key "k-1", has [greet])`, or nothing. */
export function particulars(fields: object): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  const shown = given.map(([name, value]) =>
    value === true ? name : `${name} ${showValue(value)}`,
  );
  return shown.length > 0 ? `(${shown.join(', ')})` : '';
}

const star = (injected: boolean | undefined): string => (injected ? '*' : '');

/** What a side expects, close to the notation of what came. */
export function expectationText(expected: Expectation): string {
  const steps = expected.steps?.map(({ label, injected, result, facts, ...others }) => {
    const ending = result ? `:${oneOrMany(result).join('/')}` : '';
    return `${label}${star(injected)}${particulars({ ...others, ...facts })}${ending}`;
  });
  const events = expected.events?.map(
    ({ event, injected, facts, count }) =>
      `${oneOrMany(event).join('/')}${star(injected)}${particulars({ ...facts, count })}`,
  );
  const notes = expectedNotes(expected).map(
    ({ name, data, oneOf = data === undefined ? [] : [data] }) =>
      `${name} ${oneOf.map(showValue).join(' or ')}`.trim(),
  );
  return [
    steps && (steps.join(' ') || 'no step'),
    events?.length && `events ${events.join(' ')}`,
    ...(expected.atMost ?? []).map(
      ({ match, ...most }) => `at most ${particulars({ ...most, ...match })}`,
    ),
    notes.length && `notes ${notes.join(', ')}`,
  ]
    .filter(Boolean)
    .join('; ');
}
