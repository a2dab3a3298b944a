import { firstDifference } from '../model/json.js';
import type { ExpectedNote } from '../model/scenario.js';
import type { AttemptLog } from './attempt-log.js';
import { isRedacted, showValue } from './compare-facts.js';
import { fail, insufficient, type Finding } from './finding.js';

/** The notes must have been made in this order; others may lie between them. */
export function compareNotes(expected: ExpectedNote[], log: AttemptLog): Finding | undefined {
  let after = log.start.seq;
  for (const { name, data } of expected) {
    const named = log.notes.filter((note) => note.name === name && note.line > after);
    const last = named.at(-1);
    if (!last) return insufficient(`the driver did not note "${name}" after L${after}`);
    const cited = `the note "${name}" (L${last.line})`;
    if (isRedacted(data)) return insufficient(`${cited} cannot be compared with redacted data`);
    const found = named.find(
      (note) => data === undefined || firstDifference(data, note.data, '') === undefined,
    );
    if (!found) return fail(`${cited} has ${showValue(last.data)}, not ${showValue(data)}`);
    after = found.line;
  }
  return undefined;
}
