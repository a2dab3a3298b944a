import type { RecordOf, RecordType } from '../../../model/records.js';
import type { WaitFor } from '../../../daemon/control/client.js';
import type { Turn } from '../../../runner/driver.js';

/** The runner's patience ends a wait long before this. */
const WAIT_TIMEOUT = '24h';

/**
 * A script's access to the capture. Some steps run before the attempt opens, so their notes are
 * queued until it does.
 */
export class Evidence {
  #turn: Turn | undefined;
  #queued: [name: string, data: unknown][] = [];

  get isOpen(): boolean {
    return this.#turn !== undefined;
  }

  /** The open attempt. The script's schema keeps the steps that need one out of `before`. */
  get attempt(): Turn['attempt'] {
    if (!this.#turn) throw new Error('the attempt has not opened yet');
    return this.#turn.attempt;
  }

  async open(turn: Turn): Promise<void> {
    this.#turn = turn;
    for (const [name, data] of this.#queued.splice(0)) await turn.attempt.note(name, data);
  }

  async note(name: string, data?: unknown): Promise<void> {
    if (this.#turn) await this.#turn.attempt.note(name, data);
    else this.#queued.push([name, data]);
  }

  /**
   * Notes a detail of a turn, and returns its line. The turns before the attempt are only set-up,
   * so their details are dropped.
   */
  async noteIfOpen(name: string, data?: unknown): Promise<number | undefined> {
    return this.#turn?.attempt.note(name, data);
  }

  /** Waits for a line of the attempt, for as long as the attempt lasts. */
  waitFor<Type extends RecordType>(query: WaitFor<Type>): Promise<RecordOf<Type>> {
    return this.attempt.wait({ timeout: WAIT_TIMEOUT, signal: this.#turn?.signal, ...query });
  }
}
