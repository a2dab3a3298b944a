import { dig, isObject } from '../model/json.js';
import type { ExpectedNote } from '../model/scenario.js';
import { REDACTED } from '../redaction/names.js';
import type { AttemptLog } from './attempt-log.js';
import { isRedacted, showValue, whereItDiffers } from './compare-facts.js';
import { fail, insufficient, type Finding } from './finding.js';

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

/** Whether it differs from each entry in a part that is not redacted. */
function differsOpenly(expected: ExpectedNote[], note: AttemptLog['notes'][number]): boolean {
  return expected.every(({ data }) => {
    const [, ...path] = difference(data, note)?.split('.') ?? [];
    const pair = [dig(note.data, ...path), dig(data, ...path)] as const;
    return !isRedacted(pair) || differAtAnEnd(...pair);
  });
}

/** The notes must have been made in this order, and none of an expected name may say otherwise. */
export function compareNotes(expected: ExpectedNote[], log: AttemptLog): Finding | undefined {
  for (const note of log.notes) {
    const named = expected.filter(({ name }) => name === note.name).flatMap(choicesOf);
    const cited = `the note "${note.name}" (L${note.line})`;
    const fitting = named.filter((each) => meets(each, note));
    // What is redacted on both sides only looks equal.
    if (fitting.length > 0 && fitting.every(({ data }) => isRedacted(data)))
      return insufficient(`${cited} cannot be compared with data that is redacted`);
    if (named.length > 0 && fitting.length === 0)
      return (differsOpenly(named, note) ? fail : insufficient)(
        `${cited} has ${showValue(note.data)}, not ${named.map(({ data }) => showValue(data)).join(' or ')}`,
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
