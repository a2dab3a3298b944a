const MILLISECONDS_SINCE_1970 = /(?<![\w.-])\d{13}(?![\w.-])/g;
/** How far the server's clock may have run ahead of the proxy's. */
const SKEW_MS = 60_000;

/**
 * A client that dates its own message sorts the reply by the server's date, and would show a recorded
 * reply above the question. So the times of a turn that it has made its own become the present.
 */
export class Times {
  #since = Infinity;
  #served = new Map<string, string>();

  /** `time` is that of the recorded request that began the turn. */
  renewFrom(time: string): void {
    this.#since = Math.min(this.#since, Date.parse(time));
  }

  /** `time` is that of the line that holds the text. */
  toLive(text: string, time: string): string {
    if (this.#since === Infinity) return text;
    const until = Date.parse(time) + SKEW_MS;
    return text.replace(MILLISECONDS_SINCE_1970, (recorded) => {
      if (!(Number(recorded) >= this.#since && Number(recorded) <= until)) return recorded;
      const live = this.#served.get(recorded) ?? String(Date.now());
      this.#served.set(recorded, live);
      return live;
    });
  }
}
