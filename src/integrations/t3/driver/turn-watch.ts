import { FaultlineError } from '../../../model/errors.js';
import { LATE, within } from '../../../runner/patience.js';
import type { StatusChange } from './protocol.js';

/**
 * How long a final status must stand before it counts. T3 can go back to `running` after it has
 * reported an end, and it saves the last of a reply just after that report.
 */
const SETTLING_MS = 750;

export interface TurnWatch {
  /** Resolves once the agent is at work, or the turn is over. */
  running: Promise<unknown>;
  /** The change that ended the turn, once no other has followed it for a while. */
  ended: Promise<StatusChange>;
}

export function watchTurn(
  changes: AsyncIterable<StatusChange>,
  onChange: (change: StatusChange) => unknown,
): TurnWatch {
  let onRunning = (): void => undefined;
  const running = new Promise<void>((resolve) => (onRunning = resolve));

  async function untilEnd(): Promise<StatusChange> {
    const iterator = changes[Symbol.asyncIterator]();
    let end: StatusChange | undefined;
    let last: StatusChange | undefined;
    for (;;) {
      const next = await within(end ? SETTLING_MS : Infinity, undefined, () => iterator.next());
      if (next === LATE || next.done) break;
      const change = next.value;
      if (change.status !== last?.status || change.error !== last.error) await onChange(change);
      last = change;
      if (change.isRunning) onRunning();
      end = change.isRunning ? undefined : change.end ? change : end;
    }
    if (end) return end;
    throw new FaultlineError('failed', 'T3 stopped reporting on the thread before its turn ended');
  }

  const ended = untilEnd();
  return { running: Promise.race([running, ended.catch(() => undefined)]), ended };
}
