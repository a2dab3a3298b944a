/** How far a client has come along some of a recording's requests. */
export class Progress {
  #next = 0;

  /** `lines` are in order. */
  constructor(private readonly lines: readonly number[]) {}

  /** The first of them that the client has neither made nor passed. */
  get horizon(): number {
    return this.lines[this.#next] ?? Infinity;
  }

  reach(line: number): void {
    while (this.horizon <= line) this.#next++;
  }
}
