import { fillWindow, gramAt, gramOf, slotOf } from './window.js';

const SLOT_BITS = 17;
/** Six bits of each of three characters, which are the same in either case. */
const TRIGRAM = 0x5f5f5f;
/** Stands for every character, since only those bits count. */
const ANY = Array.from({ length: 128 }, (_, code) => String.fromCharCode(code));

const trigramSlot = (gram: number): number => slotOf(gram & TRIGRAM, SLOT_BITS);

/** Finds any of a few words, in either case. A table rules out most places faster than a pattern can. */
export class Stems {
  /** Has what a word shows from its first character and from its second, so every other place will do. */
  #trigrams = new Uint8Array(1 << SLOT_BITS);
  #pattern: RegExp;
  /** For loose words, whose second character could be anything. */
  #loose: RegExp | undefined;

  /** `words` have three characters or more. `loose` ones may have separators anywhere in them. */
  constructor(words: string[], loose: string[]) {
    for (const word of words)
      for (const next of ANY)
        for (const at of [0, 1]) this.#trigrams[trigramSlot(gramOf(word + next, at))] = 1;
    this.#pattern = new RegExp(words.join('|'), 'iy');
    const spaced = loose.map((word) => word.split('').join('[^a-z\\d"]{0,4}'));
    if (loose.length > 0) this.#loose = new RegExp([...words, ...spaced].join('|'), 'gi');
  }

  find(text: string, from: number): RegExpExecArray | undefined {
    if (this.#loose) return matchFrom(this.#loose, text, from);
    const trigrams = this.#trigrams;
    for (let offset = from, at = 0; offset + 1 < text.length; offset += at) {
      const length = fillWindow(text, offset);
      // A word may end the text, and then what follows its last two characters does not matter.
      const end = offset + length === text.length ? length - 1 : length - 2;
      for (at = 0; at < end; at += 2) {
        if (trigrams[trigramSlot(gramAt(at))] === 0) continue;
        const place = offset + at;
        const found =
          (place > from && matchFrom(this.#pattern, text, place - 1)) ||
          matchFrom(this.#pattern, text, place);
        if (found) return found;
      }
    }
    return undefined;
  }
}

function matchFrom(pattern: RegExp, text: string, at: number): RegExpExecArray | undefined {
  pattern.lastIndex = at;
  return pattern.exec(text) ?? undefined;
}
