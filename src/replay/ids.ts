/**
 * A client makes up new IDs on every run. If it sends `msg_b7` where the recording has `msg_a1`,
 * the two are paired. From then on, requests are translated to `msg_a1` for matching, and replies
 * to `msg_b7`.
 */
import { sourceOf, type Field, type Fields } from './fields.js';

/**
 * Matches words. It matches backslash and percent escapes separately, so that they do not join the
 * next word.
 */
const WORD = /\\(?:u[\da-fA-F]{4}|.)|%(?:25)*[\dA-F]{2}|[\w-]+/g;
const ID_NAME =
  /(?:^|[_-])(?:ids?|IDS?|uuid|guid|key|nonce|ref)$|[a-z\d](?:Ids?|IDs?|Uuid|UUID|Key|Ref)$/;
const RANDOM_LENGTH = 16;
const LONG_NUMBER_LENGTH = 9;
const MIN_ID_LENGTH = 3;

const isNumber = (word: string): boolean => !Number.isNaN(Number(word));

/**
 * Whether a word looks enough like an ID to be replaced wherever it appears. `name` is its field's
 * name.
 */
function isId(word: string, name: string): boolean {
  if (word.length < MIN_ID_LENGTH || !/^\w/.test(word)) return false;
  if (!ID_NAME.test(name))
    return word.length >= RANDOM_LENGTH && /\d/.test(word) && !isNumber(word);
  if (isNumber(word)) return word.length >= LONG_NUMBER_LENGTH;
  return word.length >= RANDOM_LENGTH || /[\d_-]/.test(word);
}

export function wordsOf(text: string): string[] {
  return text.match(WORD) ?? [];
}

/** Whether a word would count as an ID in a field named `id`. */
export function mayBeId(word: string): boolean {
  return isId(word, 'id');
}

export function idsOf({ name, value }: Field): string[] {
  return wordsOf(value).filter((word) => isId(word, name));
}

/**
 * The value with a placeholder for each ID, so that values which differ only in IDs become equal.
 */
export function withoutIds({ name, value }: Pick<Field, 'name' | 'value'>): string {
  return value.replace(WORD, (word) => (isId(word, name) ? '\0' : word));
}

function translate(text: string, words: Map<string, string>): string {
  return words.size === 0 ? text : text.replace(WORD, (word) => words.get(word) ?? word);
}

export interface Comparison {
  /** How many fields differ in more than IDs. */
  differences: number;
  /** New pairs that this match would add, from a recorded ID to a live one. */
  pairs: Map<string, string>;
  /** Pairs for the `id` of a call, as JSON source. They apply only to that call's answer. */
  callIds: Map<string, string>;
}

export class IdMap {
  #live = new Map<string, string>();
  #recorded = new Map<string, string>();
  /** Live IDs that are also recorded ones. */
  #reused = new Set<string>();

  /**
   * `clientIds` are the recorded IDs that the client used first, and `serverIds` are those that the
   * server did.
   */
  constructor(
    private readonly clientIds: ReadonlyMap<string, number>,
    private readonly serverIds: ReadonlySet<string>,
  ) {}

  /**
   * Whether a recorded text has an ID that the live client uses for something else, so that two IDs
   * would merge.
   */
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
    for (const [place, recordedField] of recorded) {
      const liveField = live.get(place);
      if (
        liveField &&
        recordedField.isCallId &&
        liveField.isCallId &&
        sourceOf(recordedField) !== sourceOf(liveField)
      ) {
        if (!this.#pair(recordedField, liveField, found.pairs))
          found.callIds.set(sourceOf(recordedField), sourceOf(liveField));
      } else if (
        !(liveField && this.#pair(recordedField, liveField, found.pairs)) &&
        !recordedField.isIgnored
      )
        found.differences++;
    }
    for (const [place, { isIgnored }] of live)
      if (!isIgnored && !recorded.has(place)) found.differences++;
    return found;
  }

  /** Keeps the pairs of the comparison that was chosen as the match. */
  adopt({ pairs }: Comparison): void {
    for (const [recordedId, liveId] of pairs) {
      this.#live.set(recordedId, liveId);
      this.#recorded.set(liveId, recordedId);
      if (this.clientIds.has(liveId)) this.#reused.add(liveId);
    }
  }

  /** Whether two values are equal apart from IDs. It adds those IDs to `pairs`. */
  #pair(recordedField: Field, liveField: Field, pairs: Map<string, string>): boolean {
    if (recordedField.isText !== liveField.isText) return false;
    if (recordedField.value === liveField.value) return true;
    if (withoutIds(recordedField) !== withoutIds(liveField)) return false;
    const liveIds = idsOf(liveField);
    return idsOf(recordedField).every((id, at) => {
      const live = liveIds[at] ?? '';
      const known = this.#live.get(id) ?? pairs.get(id);
      if (id === live || known !== undefined) return id === live || known === live;
      if (!this.clientIds.has(id) || this.#recorded.has(live) || this.serverIds.has(live))
        return false;
      pairs.set(id, live);
      return true;
    });
  }
}
