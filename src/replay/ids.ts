/**
 * A client makes up new IDs on every run. They are found by comparing what it sends with what was
 * recorded, and from then on each side hears its own.
 */
import { sourceOf, type Field, type Fields } from './fields.js';

/** An escape is passed over, so that it does not run into the word after it. */
const WORD = /\\(?:u[\da-fA-F]{4}|.)|%(?:25)*[\dA-F]{2}|[\w-]+/g;
const ID_NAME =
  /(?:^|[_-])(?:ids?|IDS?|uuid|guid|key|nonce|ref)$|[a-z\d](?:Ids?|IDs?|Uuid|UUID|Key|Ref)$/;
const RANDOM_LENGTH = 16;
const LONG_NUMBER_LENGTH = 9;
const SHORTEST_ID = 3;

const isNumber = (word: string): boolean => !Number.isNaN(Number(word));

/** Whether a word is so unlike prose that it can be replaced wherever it stands. */
function isId(word: string, name: string): boolean {
  if (word.length < SHORTEST_ID || !/^\w/.test(word)) return false;
  if (!ID_NAME.test(name))
    return word.length >= RANDOM_LENGTH && /\d/.test(word) && !isNumber(word);
  if (isNumber(word)) return word.length >= LONG_NUMBER_LENGTH;
  return word.length >= RANDOM_LENGTH || /[\d_-]/.test(word);
}

export function wordsOf(text: string): string[] {
  return text.match(WORD) ?? [];
}

/** Whether a word is an ID under some name. */
export function mayBeId(word: string): boolean {
  return isId(word, 'id');
}

export function idsOf({ name, value }: Field): string[] {
  return wordsOf(value).filter((word) => isId(word, name));
}

/** A text with a mark in place of all that could be an ID. */
export function withoutIds({ name, value }: Pick<Field, 'name' | 'value'>): string {
  return value.replace(WORD, (word) => (isId(word, name) ? '\0' : word));
}

function translate(text: string, words: Map<string, string>): string {
  return words.size === 0 ? text : text.replace(WORD, (word) => words.get(word) ?? word);
}

export interface Comparison {
  /** How many fields differ in more than IDs. */
  differences: number;
  /** Recorded IDs, and the live ones that would newly stand for them. */
  pairs: Map<string, string>;
  /** The same for the `id` of a call, as JSON. It holds only in that call's answer. */
  callIds: Map<string, string>;
}

export class IdMap {
  #live = new Map<string, string>();
  #recorded = new Map<string, string>();
  /** Live IDs that are also recorded ones. */
  #reused = new Set<string>();

  /** `invented` has the recorded IDs that a client named before the server did, and `said` the rest. */
  constructor(
    private readonly invented: ReadonlyMap<string, number>,
    private readonly said: ReadonlySet<string>,
  ) {}

  /** Whether a recorded text has an ID that, once it is served, stands for another too. */
  isAmbiguous(text: string): boolean {
    return (
      this.#reused.size > 0 &&
      wordsOf(text).some((word) => this.#reused.has(word) && !this.#live.has(word))
    );
  }

  toLive(text: string): string {
    return translate(text, this.#live);
  }

  toRecorded(text: string): string {
    return translate(text, this.#recorded);
  }

  compare(recorded: Fields, live: Fields): Comparison {
    const found: Comparison = { differences: 0, pairs: new Map(), callIds: new Map() };
    for (const [place, was] of recorded) {
      const is = live.get(place);
      if (is && was.isCallId && is.isCallId && sourceOf(was) !== sourceOf(is)) {
        if (!this.#pair(was, is, found.pairs)) found.callIds.set(sourceOf(was), sourceOf(is));
      } else if (!(is && this.#pair(was, is, found.pairs)) && !was.isLoose) found.differences++;
    }
    for (const [place, { isLoose }] of live)
      if (!isLoose && !recorded.has(place)) found.differences++;
    return found;
  }

  adopt({ pairs }: Comparison): void {
    for (const [was, is] of pairs) {
      this.#live.set(was, is);
      this.#recorded.set(is, was);
      if (this.invented.has(is)) this.#reused.add(is);
    }
  }

  /** Whether two values are the same but for IDs, which it adds to `pairs`. */
  #pair(was: Field, is: Field, pairs: Map<string, string>): boolean {
    if (was.isText !== is.isText) return false;
    if (was.value === is.value) return true;
    if (withoutIds(was) !== withoutIds(is)) return false;
    const liveIds = idsOf(is);
    return idsOf(was).every((id, at) => {
      const live = liveIds[at] ?? '';
      const known = this.#live.get(id) ?? pairs.get(id);
      if (id === live || known !== undefined) return id === live || known === live;
      if (!this.invented.has(id) || this.#recorded.has(live) || this.said.has(live)) return false;
      pairs.set(id, live);
      return true;
    });
  }
}
