import { showValue } from '../verdicts/compare-facts.js';
import { formatDuration } from '../model/duration.js';
import { expectedNotes, oneOrMany, type Expectation } from '../model/scenario.js';

/**
 * Formats the defined fields like `(key "k-1", has [greet])`. With none, it returns an empty
 * string.
 */
export function fieldsText(fields: object): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  const shown = given.map(([name, value]) =>
    value === true ? name : `${name} ${showValue(value)}`,
  );
  return shown.length > 0 ? `(${shown.join(', ')})` : '';
}

const star = (injected: boolean | undefined): string => (injected ? '*' : '');

/**
 * Writes what a side expects in a form close to the step notation, so that the two are easy to
 * compare.
 */
export function expectationText(expected: Expectation): string {
  const steps = expected.steps?.map(({ label, injected, result, facts, notBefore, ...others }) => {
    const wait = notBefore === undefined ? undefined : formatDuration(notBefore);
    const ending = result ? `:${oneOrMany(result).join('/')}` : '';
    return `${label}${star(injected)}${fieldsText({ ...others, ...facts, notBefore: wait })}${ending}`;
  });
  const events = expected.events?.map(
    ({ event, upstream, injected, facts, count }) =>
      `${oneOrMany(event).join('/')}${star(injected)}${fieldsText({ upstream, ...facts, count })}`,
  );
  const notes = expectedNotes(expected).map(
    ({ name, data, oneOf = data === undefined ? [] : [data] }) =>
      `${name} ${oneOf.map((each) => JSON.stringify(each)).join(' or ')}`.trim(),
  );
  return [
    steps && (steps.join(' ') || 'no step'),
    events?.length &&
      `events ${events.join(' ')}${expected.ignoreOtherEvents ? ' among others' : ''}`,
    ...(expected.atMost ?? []).map(
      ({ match, ...most }) => `at most ${fieldsText({ ...most, ...match })}`,
    ),
    notes.length && `notes ${notes.join(', ')}`,
  ]
    .filter(Boolean)
    .join('; ');
}
