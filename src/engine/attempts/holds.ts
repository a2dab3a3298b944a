import type { Journal } from '../../capture/journal.js';
import type { Hold, HoldFilter, Status } from '../../model/control.js';
import type { RecordOf, Releaser } from '../../model/records.js';
import type { ArmedRule } from './armed-rule.js';

interface Held {
  fault: RecordOf<'fault'>;
  armed: ArmedRule;
  /** A gate, which the driver may release; otherwise a timeout hold, which only disarming ends. */
  isGate: boolean;
  onEnd(by: Releaser): void;
}

function describe({ fault }: Held): Hold {
  const { exchange, attempt, label, session, rule, action, event, direction, seq } = fault;
  return { exchange, attempt, label, session, rule, action, event, direction, line: seq };
}

/** Everything that is being held at this moment. */
export class Holds {
  #held = new Set<Held>();

  constructor(private readonly journal: Journal) {}

  /** Gives a function that forgets the hold, for when its exchange ends first. */
  add(held: Held): () => void {
    this.#held.add(held);
    return () => this.#held.delete(held);
  }

  /** What can be released. */
  list(): Hold[] {
    return [...this.#held].filter(({ isGate }) => isGate).map(describe);
  }

  all(): Status['holds'] {
    return [...this.#held].map((held) => ({ ...describe(held), releasable: held.isGate }));
  }

  release(filter: HoldFilter): number {
    const wanted = Object.entries(filter).filter(([, value]) => value !== undefined);
    const isWanted = (held: Held): boolean =>
      held.isGate && wanted.every(([key, value]) => Reflect.get(describe(held), key) === value);
    return this.#end(isWanted, 'api');
  }

  endAllOf(rule: ArmedRule, by: Releaser): void {
    this.#end(({ armed }) => armed === rule, by);
  }

  #end(isWanted: (held: Held) => boolean, by: Releaser): number {
    let ended = 0;
    // Releasing one message can put the next on hold, and that one waits for its own release.
    for (const held of [...this.#held].filter(isWanted)) {
      if (!this.#held.delete(held)) continue;
      const { attempt, exchange, label, session, path, rule } = held.fault;
      if (held.isGate)
        this.journal.append({ type: 'release', attempt, exchange, label, session, path, rule, by });
      held.onEnd(by);
      ended++;
    }
    return ended;
  }
}
