const MILLISECONDS_SINCE_1970 = /(?<![\w.-])\d{13}(?![\w.-])/g;
/** How far the server's clock may have run ahead of the proxy's. */
const SKEW_MS = 60_000;

/**
 * Replaces recorded timestamps with the present time. A client dates its own prompt and sorts it
 * among the server's messages, so a reply with its recorded date would appear above the question.
 */
export class Timestamps {
  #since = Infinity;
  #served = new Map<string, string>();

  /**
   * Starts replacing timestamps from `time` on, which is when the recorded turn's request was made.
   */
  renewFrom(time: string): void {
    this.#since = Math.min(this.#since, Date.parse(time));
  }

  /** `time` is when the text was recorded. A much later number is not taken for a timestamp. */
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
