// V8 reads a buffer several times faster than a string, so searches copy their text here, a part at a time.
const WINDOW_LENGTH = 4096;
/** So few are copied sooner than `write` can be called. */
const SHORT = 32;

/** So many characters are read at once. */
export const GRAM = 4;

const window = Buffer.alloc(WINDOW_LENGTH + GRAM);
const grams = new DataView(window.buffer, window.byteOffset, window.length);

/** Fills the window with the low byte of each character from `from` on, and gives their number. */
export function fillWindow(text: string, from: number): number {
  const length = text.length - from;
  if (length > SHORT) return window.write(text.slice(from, from + WINDOW_LENGTH), 'latin1');
  for (let at = 0; at < length; at++) window[at] = text.charCodeAt(from + at);
  return length;
}

/** Past the number that was filled, the window holds bytes of no meaning. */
export function gramAt(at: number): number {
  return grams.getInt32(at, true);
}

/** What `gramAt` would give for this place in a text. */
export function gramOf(text: string, at: number): number {
  let gram = 0;
  for (let next = at + GRAM - 1; next >= at; next--)
    gram = (gram << 8) | (text.charCodeAt(next) & 0xff);
  return gram;
}

export function slotOf(gram: number, bits: number): number {
  return Math.imul(gram, 0x9e3779b1) >>> (32 - bits);
}
