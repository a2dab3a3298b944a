/** The part of a text to replace, and with what. */
export type Edit = [start: number, end: number, shown: string];

/** An edit that overlaps an earlier one takes its own part away, and shows nothing. */
export function applyEdits(text: string, edits: Edit[]): string {
  let edited = '';
  let done = 0;
  for (const [start, end, shown] of edits.sort((left, right) => left[0] - right[0])) {
    if (start >= done) edited += text.slice(done, start) + shown;
    done = Math.max(done, end);
  }
  return edited + text.slice(done);
}
