// V8 reads a buffer several times faster than a string, so searches copy their text here, a part at a time.
const WINDOW_LENGTH = 2048;

export const window = Buffer.alloc(WINDOW_LENGTH);

/** Fills the window with the low byte of each character from `from` on, and gives their number. */
export function fillWindow(text: string, from: number): number {
  return window.write(text.slice(from, from + WINDOW_LENGTH), 'latin1');
}
