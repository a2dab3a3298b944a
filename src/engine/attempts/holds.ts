import type { Journal } from '../../capture/journal.js';
import type { Hold, HoldFilter, Status } from '../../model/control.js';
import type { RecordOf, Releaser } from '../../model/records.js';
import type { ArmedRule } from './armed-rule.js';

interface Held {
  fault: RecordOf<'fault'>;
  armed: ArmedRule;
  /** The control API can release it. Other holds end only with their time, their client or their rule. */
  isReleasable: boolean;
  onEnd(by: Releaser): void;
}

function describe({ fault }: Held): Hold {
  const { upstream, exchange, attempt, label, session, rule, action, event, direction, seq } =
    fault;
  return { upstream, exchange, attempt, label, session, rule, action, event, direction, line: seq };
}

/** Everything that is being held at this moment. */
export class Holds {
  #held = new Set<Held>();

  constructor(private readonly journal: Journal) {}

  /** Records that a hold was released, or that a timed wait was ended early. */
  recordRelease(fault: RecordOf<'fault'>, by: Releaser): void {
    const { upstream, attempt, exchange, label, session, path, rule } = fault;
    const place = { upstream, attempt, exchange, label, session, path };
    this.journal.append({ type: 'release', ...place, rule, by });
  }

  /** Returns a function that removes the hold without calling `onEnd`. */
  add(held: Held): () => void {
    this.#held.add(held);
    return () => this.#held.delete(held);
  }

  /** The holds that can be released. */
  list(): Hold[] {
    return [...this.#held].filter(({ isReleasable }) => isReleasable).map(describe);
  }

  all(): Status['holds'] {
    return [...this.#held].map((held) => ({ ...describe(held), releasable: held.isReleasable }));
  }

  release(filter: HoldFilter): number {
    const wanted = Object.entries(filter).filter(([, value]) => value !== undefined);
    const isWanted = (held: Held): boolean =>
      held.isReleasable &&
      wanted.every(([key, value]) => Reflect.get(describe(held), key) === value);
    return this.#end(isWanted, 'api');
  }

  endAllOf(rule: ArmedRule, by: Releaser): void {
    this.#end(({ armed }) => armed === rule, by);
  }

  #end(isWanted: (held: Held) => boolean, by: Releaser): number {
    let ended = 0;
    // Iterate over a copy: releasing one message can put the next on hold, and that needs its own
    // release.
    for (const held of [...this.#held].filter(isWanted)) {
      if (!this.#held.delete(held)) continue;
      if (held.isReleasable) this.recordRelease(held.fault, by);
      held.onEnd(by);
      ended++;
    }
    return ended;
  }
}
