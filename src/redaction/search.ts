// Fast searches of text, on which the rest of this folder is built.
/** What a sticky pattern matches at exactly this place in a text. */
export function matchAt(pattern: RegExp, text: string, at: number): string | undefined {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}

// V8 reads a buffer several times faster than a string, so a search copies its text into this
// window, one part at a time.
const WINDOW_LENGTH = 4096;
/** Up to this length, a loop copies faster than a call of `write`. */
const SHORT = 32;

/** A gram is this many characters, read as one integer. */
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

/** Beyond the length that `fillWindow` returned, the window holds leftover bytes. */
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

/** Hashes a gram to an index in a table of `2 ** bits` entries. */
export function slotOf(gram: number, bits: number): number {
  return Math.imul(gram, 0x9e3779b1) >>> (32 - bits);
}

const SLOT_BITS = 17;
/** Keeps a gram's first three characters, without the bit that tells upper case from lower. */
const TRIGRAM = 0x5f5f5f;
/** Every character that can follow a word, as far as the mask can tell. */
const ANY = Array.from({ length: 128 }, (_, code) => String.fromCharCode(code));

const trigramSlot = (gram: number): number => slotOf(gram & TRIGRAM, SLOT_BITS);

/**
 * Finds any of a list of words, in either case. A table of their first characters rules out most
 * positions, which makes it about four times as fast as a pattern alone.
 */
export class WordSearch {
  /**
   * Bit 0 marks the trigram at a word's first character, and bit 1 the one at its second. With
   * both, it is enough to look at every second position of a text.
   */
  #trigrams = new Uint8Array(1 << SLOT_BITS);
  #pattern: RegExp;
  /** Used in place of the table if there are loose words, whose trigrams cannot be listed. */
  #loose: RegExp | undefined;

  /** `words` have three characters or more. `loose` ones may have separators anywhere in them. */
  constructor(words: string[], loose: string[] = []) {
    for (const word of words)
      for (const next of word.length < GRAM ? ANY : [''])
        for (const at of [0, 1]) {
          const slot = trigramSlot(gramOf(word + next, at));
          this.#trigrams[slot] = (this.#trigrams[slot] ?? 0) | (1 << at);
        }
    const exact = words.map((word) => word.replaceAll('.', '\\.'));
    this.#pattern = new RegExp(exact.join('|'), 'iy');
    const spaced = loose.map((word) => word.split('').join('[^a-z\\d"]{0,4}'));
    if (loose.length > 0) this.#loose = new RegExp([...exact, ...spaced].join('|'), 'gi');
  }

  /**
   * Calls `test` with the position of each word from `from` on, and returns its first result that
   * is not undefined. `test` must not start another search, because all of them share the window.
   */
  find<T>(text: string, from: number, test: WordTest<T>): T | undefined {
    if (this.#loose) return findByPattern(this.#loose, text, from, test);
    for (let offset = from, at = 0; offset + 1 < text.length; offset += at) {
      const length = fillWindow(text, offset);
      // A word may end the text, and then what follows its last two characters does not matter.
      const end = offset + length === text.length ? length - 1 : length - 2;
      for (at = this.#skip(0, end); at < end; at = this.#skip(at + 2, end)) {
        const bits = this.#trigrams[trigramSlot(gramAt(at))] ?? 0;
        const place = offset + at;
        const earlier = bits & 2 && place > from ? this.#testAt(text, place - 1, test) : undefined;
        const result = earlier ?? (bits & 1 ? this.#testAt(text, place, test) : undefined);
        if (result !== undefined) return result;
      }
    }
    return undefined;
  }

  #testAt<T>(text: string, start: number, test: WordTest<T>): T | undefined {
    this.#pattern.lastIndex = start;
    return this.#pattern.test(text) ? test(start, this.#pattern.lastIndex) : undefined;
  }

  /** Moves on through the window, two characters at a time, to where a word could be. */
  #skip(from: number, end: number): number {
    const trigrams = this.#trigrams;
    let at = from;
    while (at < end && trigrams[trigramSlot(gramAt(at))] === 0) at += 2;
    return at;
  }
}

export type WordTest<T> = (start: number, end: number) => T | undefined;

function findByPattern<T>(
  pattern: RegExp,
  text: string,
  from: number,
  test: WordTest<T>,
): T | undefined {
  pattern.lastIndex = from;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const result = test(match.index, match.index + match[0].length);
    if (result !== undefined) return result;
    pattern.lastIndex = match.index + 1;
  }
  return undefined;
}
