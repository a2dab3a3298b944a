import { distance } from 'fastest-levenshtein';
import { traitsOf } from '../../../model/labels.js';
import type { UnusedExchange } from '../../../model/records.js';
import type { Recorded } from './one-attempt.js';
import type { Recording } from './recording.js';
import { fitsRedacted, type Keyed } from './request-key.js';

const LONGEST_COMPARED = 500;

/** How far a client has come through a recording: which reply is next, and which events are due. */
export class Script {
  /** Called whenever the client gets further. */
  readonly watchers = new Set<() => void>();
  #byKey = new Map<string, Recorded[]>();
  #unused: Set<Recorded>;
  /** The request lines that events can wait for. */
  #causes: number[];
  #reached = 0;
  /** For each directory, the line of the last prompt made. */
  #lastSubmission = new Map<string | undefined, number>();

  constructor(
    private readonly recording: Recording,
    describe: (request: Keyed) => string,
  ) {
    const { exchanges } = recording;
    this.#unused = new Set(exchanges);
    this.#causes = exchanges.filter(({ isSetUp }) => !isSetUp).map(({ request }) => request.seq);
    for (const exchange of exchanges) {
      const key = describe(exchange.request);
      const same = this.#byKey.get(key);
      if (same) same.push(exchange);
      else this.#byKey.set(key, [exchange]);
    }
  }

  /** The next recorded answer to this request. */
  take(key: string, label: string | undefined): Recorded | undefined {
    const recorded =
      this.#byKey.get(key) ?? [...this.#byKey].find(([each]) => fitsRedacted(each, key))?.[1];
    const unused = (recorded ?? []).filter((exchange) => this.#unused.has(exchange));
    // A set-up read must not stand in for a step, nor a read that the client skipped for its next turn's.
    const fits = ({ isSetUp, request }: Recorded): boolean =>
      isSetUp
        ? request.label === label
        : !request.label || request.seq > (this.#lastSubmission.get(request.directory) ?? 0);
    const next = unused.find(fits) ?? unused[0];
    if (next) this.#unused.delete(next);
    return next;
  }

  /** The client has made this request, so all that it skipped before it holds nothing back. */
  reach({ request: { seq, label, directory }, isSetUp }: Recorded): void {
    if (isSetUp) return;
    if (traitsOf(this.recording.vocabulary, label).submits)
      this.#lastSubmission.set(directory, seq);
    this.#reached = Math.max(this.#reached, seq);
    for (const watcher of this.watchers) watcher();
  }

  /** Whether the request that came last before this line has been made, or passed. */
  isDue(line: number): boolean {
    const nextCause = this.#causes.find((cause) => cause > this.#reached) ?? Infinity;
    return line < nextCause;
  }

  nearest(key: string): { key: string; line: number; spent: boolean } | undefined {
    let best: { key: string; line: number; spent: boolean; cost: number } | undefined;
    for (const [each, recorded] of this.#byKey) {
      const cost = distance(each.slice(0, LONGEST_COMPARED), key.slice(0, LONGEST_COMPARED));
      const line = recorded.at(-1)?.request.seq ?? 0;
      if (cost < (best?.cost ?? Infinity)) best = { key: each, line, spent: each === key, cost };
    }
    return best;
  }

  unused(): UnusedExchange[] {
    return [...this.#unused].map(({ request: { seq, label, method, url } }) => ({
      line: seq,
      label,
      method,
      url,
    }));
  }
}
