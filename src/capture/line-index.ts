const MOST_MARKS = 16_384;

/** A place in a file: `lines` whole lines end at byte `offset`. */
export interface Mark {
  lines: number;
  offset: number;
}

/** Says where to start reading for a given line. It thins itself out, so it never grows. */
export class LineIndex {
  #marks: Mark[] = [{ lines: 0, offset: 0 }];
  #spacing = 16 * 1024;

  mark(lines: number, offset: number): void {
    if (offset - (this.#marks.at(-1)?.offset ?? 0) < this.#spacing) return;
    this.#marks.push({ lines, offset });
    if (this.#marks.length < MOST_MARKS) return;
    this.#marks = this.#marks.filter((_, at) => at % 2 === 0);
    this.#spacing *= 2;
  }

  /** The last mark at or before the end of line `after`. */
  before(after: number): Mark {
    return this.#marks.findLast((mark) => mark.lines <= after) ?? { lines: 0, offset: 0 };
  }
}
