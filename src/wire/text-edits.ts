/** Replaces the characters from `start` up to, but not including, `end`. */
export type Edit = [start: number, end: number, replacement: string];

/**
 * Applies edits whose offsets all refer to the original text. When an edit overlaps an earlier one,
 * its range is removed too, but its replacement is not inserted.
 */
export function applyEdits(text: string, edits: Edit[]): string {
  let edited = '';
  let done = 0;
  for (const [start, end, replacement] of edits.sort((left, right) => left[0] - right[0])) {
    if (start >= done) edited += text.slice(done, start) + replacement;
    done = Math.max(done, end);
  }
  return edited + text.slice(done);
}
