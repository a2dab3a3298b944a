import { FaultlineError } from '../../../model/errors.js';
import { LATE, within } from '../../../runner/patience.js';
import type { StatusChange } from './protocol.js';

/**
 * How long a final status must stand before it counts. T3 can go back to `running` after it has
 * reported an end, and it saves the last of a reply just after that report.
 */
const SETTLING_MS = 750;

/** Follows T3's status changes for one turn, to find when it is running and when it has ended. */
export class TurnWatch {
  /** Resolves once the agent is at work, or the turn is over. */
  readonly running: Promise<unknown>;
  /** The change that ended the turn, once no other has followed it for a while. */
  readonly ended: Promise<StatusChange>;
  isRunning = false;
  hasEnded = false;
  #end: StatusChange | undefined;
  #onRunning = (): void => undefined;

  constructor(
    changes: AsyncIterable<StatusChange>,
    private readonly onChange: (change: StatusChange) => unknown,
  ) {
    const running = new Promise<void>((resolve) => (this.#onRunning = resolve));
    this.ended = this.#untilEnd(changes[Symbol.asyncIterator]());
    this.running = Promise.race([running, this.ended.catch(() => undefined)]);
  }

  /** Another message is being sent, so an end that has not yet settled is not the last one. */
  expectMore(): void {
    this.#end = undefined;
  }

  async #untilEnd(changes: AsyncIterator<StatusChange>): Promise<StatusChange> {
    let last: StatusChange | undefined;
    for (let pending = changes.next(); ;) {
      const next = await within(this.#end ? SETTLING_MS : Infinity, undefined, () => pending);
      if (next === LATE && !this.#end) continue;
      if (next === LATE || next.done) break;
      const change = next.value;
      this.isRunning = change.isRunning;
      if (change.isRunning) this.#end = undefined;
      else if (change.end) this.#end = change;
      if (change.status !== last?.status || change.error !== last.error)
        await this.onChange(change);
      last = change;
      if (change.isRunning) this.#onRunning();
      pending = changes.next();
    }
    this.hasEnded = true;
    if (this.#end) return this.#end;
    throw new FaultlineError('failed', 'T3 stopped reporting on the thread before its turn ended');
  }
}
