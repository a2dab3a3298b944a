import { dig, firstDifference } from '../model/json.js';
import type { ExpectedNote } from '../model/scenario.js';
import type { AttemptLog } from './attempt-log.js';
import { isRedacted, showValue } from './compare-facts.js';
import { fail, insufficient, type Finding } from './finding.js';

function meets({ name, data }: ExpectedNote, note: AttemptLog['notes'][number]): boolean {
  return (
    name === note.name && (data === undefined || firstDifference(data, note.data, '') === undefined)
  );
}

/** Whether it differs from each entry in a part that is not redacted. */
function differsOpenly(expected: ExpectedNote[], note: AttemptLog['notes'][number]): boolean {
  return expected.every(({ data }) => {
    const [, ...path] = firstDifference(data, note.data, '')?.split('.') ?? [];
    return !isRedacted(dig(note.data, ...path));
  });
}

/** The notes must have been made in this order, and none of an expected name may say otherwise. */
export function compareNotes(expected: ExpectedNote[], log: AttemptLog): Finding | undefined {
  for (const note of log.notes) {
    const named = expected.filter(({ name }) => name === note.name);
    const cited = `the note "${note.name}" (L${note.line})`;
    if (named.some(({ data }) => isRedacted(data)))
      return insufficient(`${cited} cannot be compared with data that is redacted`);
    if (named.length > 0 && !named.some((each) => meets(each, note)))
      return (isRedacted(note.data) && !differsOpenly(named, note) ? insufficient : fail)(
        `${cited} has ${showValue(note.data)}, not ${showValue(named[0]?.data)}`,
      );
  }
  let after = log.start.seq;
  for (const wanted of expected) {
    const found = log.notes.find((note) => note.line > after && meets(wanted, note));
    if (!found) return insufficient(`the driver did not note "${wanted.name}" after L${after}`);
    after = found.line;
  }
  return undefined;
}
