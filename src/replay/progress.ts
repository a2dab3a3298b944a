/** Tracks how far the client has got through a list of recorded requests. */
export class Progress {
  #next = 0;

  /** `lines` are the requests' line numbers, in ascending order. */
  constructor(private readonly lines: readonly number[]) {}

  /** The line of the first request that the client has neither made nor skipped. */
  get nextLine(): number {
    return this.lines[this.#next] ?? Infinity;
  }

  reach(line: number): void {
    while (this.nextLine <= line) this.#next++;
  }
}
