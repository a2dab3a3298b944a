/**
 * An event that never came proves nothing if the scenario has its name or its upstream wrong. Profiles
 * do not list every event, so only the traffic can show such a mistake.
 */
import {
  answersTo,
  fitsUpstream,
  knownEvents,
  vocabularyOf,
  type NamedMessage,
} from '../model/labels.js';
import type { RecordOf } from '../model/records.js';
import { oneOrMany, type ExpectedEvent } from '../model/scenario.js';
import { typoOf } from '../model/suggest.js';
import type { RunVocabulary } from '../model/upstreams.js';

interface ExpectedName {
  name: string;
  upstream: string | undefined;
}

function isCalled(expected: ExpectedName, message: NamedMessage): boolean {
  return fitsUpstream(expected, message) && answersTo(message, expected.name);
}

export class MisnamedEvents {
  readonly #expected: ExpectedName[];
  /** The names that have not come, each with the first event that the scenario may have meant. */
  readonly #unseen = new Map<ExpectedName, string | undefined>();

  constructor(vocabulary: RunVocabulary, events: ExpectedEvent[]) {
    this.#expected = events.flatMap(({ event, upstream }) =>
      oneOrMany(event).map((name) => ({ name, upstream })),
    );
    for (const expected of this.#expected) {
      const known = knownEvents(vocabularyOf(vocabulary, expected.upstream));
      if (!known.includes(expected.name)) this.#unseen.set(expected, undefined);
    }
  }

  /** Give it the messages of every upstream, even of one that the side is not about. */
  add(message: RecordOf<'message'>): void {
    for (const [expected, meant] of this.#unseen) {
      if (isCalled(expected, message)) this.#unseen.delete(expected);
      else if (!meant) this.#unseen.set(expected, this.#lookalike(expected, message));
    }
  }

  /** Describes the first likely mistake, as the rest of a sentence about the scenario. */
  get mistake(): string | undefined {
    for (const [{ name }, meant] of this.#unseen)
      if (meant) return `names the event "${name}", which never came; did you mean ${meant}?`;
    return undefined;
  }

  #lookalike(expected: ExpectedName, message: RecordOf<'message'>): string | undefined {
    const { upstream, event, eventName, kind, contains = [], seq } = message;
    // A side that lists both events has not taken one for the other.
    const unlisted = [{ event, eventName, kind }, ...contains]
      .filter((it) => !this.#expected.some((each) => isCalled(each, { ...it, upstream })))
      .flatMap((it: NamedMessage) => [it.event, it.eventName, it.kind])
      .filter((name) => name !== undefined);
    const meant = typoOf(expected.name, unlisted);
    const where = fitsUpstream(expected, message) ? '' : ` with upstream: ${upstream}`;
    return meant && `"${meant}"${where} (L${seq})`;
  }
}
