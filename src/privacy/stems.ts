import { fillWindow, window } from './window.js';

/** Five bits of each of the last three characters, which is the same in either case. */
const roll = (slot: number, code: number): number => ((slot << 5) | (code & 31)) & 0x7fff;

const slotOf = (text: string): number =>
  Array.from(text).reduce((slot, character) => roll(slot, character.charCodeAt(0)), 0);

/** Finds any of a few words, in either case. A table rules out most places faster than a pattern can. */
export class Stems {
  #starts = new Uint8Array(1 << 15);
  #pattern: RegExp;

  /** `words` have three characters or more. `loose` ones may have separators anywhere in them. */
  constructor(words: string[], loose: string[]) {
    for (const word of words) this.#starts[slotOf(word.slice(0, 3))] = 1;
    for (const word of loose) {
      const first = slotOf(word.charAt(0)) << 10;
      this.#starts.fill(1, first, first + (1 << 10));
    }
    const spaced = loose.map((word) => word.split('').join('[^a-z\\d"]{0,4}'));
    this.#pattern = new RegExp([...words, ...spaced].join('|'), 'iy');
  }

  find(text: string, from: number): RegExpExecArray | undefined {
    const starts = this.#starts;
    const bytes = window;
    let slot = 0;
    for (let offset = from, length = 0; offset < text.length; offset += length) {
      length = fillWindow(text, offset);
      for (let at = 0; at < length; at++) {
        slot = roll(slot, bytes[at] as number);
        if (starts[slot] === 0 || offset + at - 2 < from) continue;
        this.#pattern.lastIndex = offset + at - 2;
        const found = this.#pattern.exec(text);
        if (found) return found;
      }
    }
    return undefined;
  }
}
