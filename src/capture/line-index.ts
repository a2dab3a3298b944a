const MAX_POSITIONS = 16_384;

/** A position in a file: the first `lines` lines end at byte `offset`. */
export interface FilePosition {
  lines: number;
  offset: number;
}

/**
 * Finds where to start reading for a given line. When full, it drops every second position, so its
 * size is bounded.
 */
export class LineIndex {
  #positions: FilePosition[] = [{ lines: 0, offset: 0 }];
  #spacing = 16 * 1024;

  mark(lines: number, offset: number): void {
    if (offset - (this.#positions.at(-1)?.offset ?? 0) < this.#spacing) return;
    this.#positions.push({ lines, offset });
    if (this.#positions.length < MAX_POSITIONS) return;
    this.#positions = this.#positions.filter((_, at) => at % 2 === 0);
    this.#spacing *= 2;
  }

  /** The last known position at or before the end of line `after`. */
  before(after: number): FilePosition {
    return this.#positions.findLast((mark) => mark.lines <= after) ?? { lines: 0, offset: 0 };
  }
}
