import { REDACTED } from '../redaction/names.js';

/** The words of a key that were not redacted. A live key that matches it must contain them all. */
function wordsOf(key: string): string[] {
  return key.split(/[^a-z\d[\]]/i).filter((word) => !word.includes(REDACTED));
}

/** Whether a live key equals a recorded one, taking each `[REDACTED]` as a wildcard. */
function matchesRedacted(recorded: string, live: string): boolean {
  const [first = '', ...rest] = recorded.split(REDACTED);
  const last = rest.pop();
  if (last === undefined || !live.startsWith(first) || !live.endsWith(last)) return false;
  let at = first.length;
  for (const part of rest) {
    at = live.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return at <= live.length - last.length;
}

/**
 * The recorded keys that contain a redacted credential. Each is indexed by its least used word, to
 * keep lookups short.
 */
export class RedactedKeys {
  #byWord = new Map<string, string[]>();

  constructor(keys: string[]) {
    const uses = (word: string): number => this.#byWord.get(word)?.length ?? 0;
    for (const key of keys.filter((each) => each.includes(REDACTED))) {
      const [word = ''] = wordsOf(key).sort((left, right) => uses(left) - uses(right));
      const bucket = this.#byWord.get(word) ?? [];
      bucket.push(key);
      this.#byWord.set(word, bucket);
    }
  }

  /** The longest recorded key that matches, which is the one whose wildcards cover the least. */
  find(live: string): string | undefined {
    return [...new Set(wordsOf(live))]
      .flatMap((word) => this.#byWord.get(word) ?? [])
      .filter((key) => matchesRedacted(key, live))
      .sort((left, right) => right.length - left.length)[0];
  }
}
