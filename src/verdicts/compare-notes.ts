// Compares the notes that a driver made with those that the scenario expects.
import { dig, isObject } from '../model/json.js';
import type { ExpectedNote } from '../model/scenario.js';
import { REDACTED } from '../redaction/names.js';
import type { AttemptLog } from './attempt-log.js';
import { isRedacted, showValue, whereItDiffers } from './compare-facts.js';
import { fail, insufficient, type Objection } from './objection.js';

function choicesOf(note: ExpectedNote): ExpectedNote[] {
  return note.oneOf?.map((data) => ({ name: note.name, data })) ?? [note];
}

/** A note with no data lacks every field. */
function difference(data: unknown, note: AttemptLog['notes'][number]): string | undefined {
  return whereItDiffers(data, note.data ?? (isObject(data) ? {} : null));
}

function meets({ name, data }: ExpectedNote, note: AttemptLog['notes'][number]): boolean {
  return name === note.name && (data === undefined || difference(data, note) === undefined);
}

/** Two texts differ, whatever was redacted, if they begin or end differently. */
function differAtAnEnd(left: unknown, right: unknown): boolean {
  if (typeof left !== 'string' || typeof right !== 'string') return false;
  const [ours, theirs] = [left.split(REDACTED), right.split(REDACTED)];
  const fits = (at: 0 | -1, has: 'startsWith' | 'endsWith'): boolean => {
    const [one = '', other = ''] = [ours.at(at), theirs.at(at)];
    return (theirs.length > 1 && one[has](other)) || (ours.length > 1 && other[has](one));
  };
  return !fits(0, 'startsWith') || !fits(-1, 'endsWith');
}

/** True if the note differs from every expected entry in a part that is not redacted. */
function differsOutsideRedactions(
  expected: ExpectedNote[],
  note: AttemptLog['notes'][number],
): boolean {
  return expected.every(({ data }) => {
    const [, ...path] = difference(data, note)?.split('.') ?? [];
    const pair = [dig(note.data, ...path), dig(data, ...path)] as const;
    return !isRedacted(pair) || differAtAnEnd(...pair);
  });
}

/**
 * Shows a note's data beside what was expected. Long values would be cut off before the difference,
 * so for those it shows only the field in which the closest expected entry differs.
 */
function describeMismatch(expected: ExpectedNote[], note: AttemptLog['notes'][number]): string {
  const [actual, wanted] = [showValue(note.data), expected.map(({ data }) => showValue(data))];
  const wrongFields = ({ data }: ExpectedNote): number =>
    Object.keys(data ?? {}).filter((key) => difference({ [key]: dig(data, key) }, note)).length;
  const [closest] = expected.toSorted((one, other) => wrongFields(one) - wrongFields(other));
  const [, ...path] = difference(closest?.data, note)?.split('.') ?? [];
  if (path.length === 0 || ![actual, ...wanted].some((text) => text.endsWith('…')))
    return `${actual}, not ${wanted.join(' or ')}`;
  const [has, needs] = [note.data, closest?.data].map((data) => showValue(dig(data, ...path)));
  return `${path.join('.')}: ${has}, not ${needs}`;
}

/** The expected notes must come in order, and no note with an expected name may hold other data. */
export function compareNotes(expected: ExpectedNote[], log: AttemptLog): Objection | undefined {
  for (const note of log.notes) {
    const named = expected.filter(({ name }) => name === note.name).flatMap(choicesOf);
    const cited = `the note "${note.name}" (L${note.line})`;
    const fitting = named.filter((each) => meets(each, note));
    // Two redacted values look equal even when the originals were not.
    if (fitting.length > 0 && fitting.every(({ data }) => isRedacted(data)))
      return insufficient(`${cited} cannot be compared with data that is redacted`);
    if (named.length > 0 && fitting.length === 0)
      return (differsOutsideRedactions(named, note) ? fail : insufficient)(
        `${cited} has ${describeMismatch(named, note)}`,
      );
  }
  let after = log.start.seq;
  for (const wanted of expected) {
    const found = log.notes.find(
      (note) => note.line > after && choicesOf(wanted).some((each) => meets(each, note)),
    );
    if (!found) return insufficient(`the driver did not note "${wanted.name}" after L${after}`);
    after = found.line;
  }
  return undefined;
}
