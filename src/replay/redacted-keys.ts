import { REDACTED } from '../redaction/names.js';

/** A key that fits has every one of these words whole. */
function wordsOf(key: string): string[] {
  return key.split(/[^a-z\d[\]]/i).filter((word) => !word.includes(REDACTED));
}

function fits(recorded: string, live: string): boolean {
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

/** The recorded keys in which a credential was redacted, each filed under its least used word. */
export class RedactedKeys {
  #byWord = new Map<string, string[]>();

  constructor(keys: string[]) {
    const uses = (word: string): number => this.#byWord.get(word)?.length ?? 0;
    for (const key of keys.filter((each) => each.includes(REDACTED))) {
      const [word = ''] = wordsOf(key).sort((left, right) => uses(left) - uses(right));
      const filed = this.#byWord.get(word) ?? [];
      filed.push(key);
      this.#byWord.set(word, filed);
    }
  }

  /** Of those that a live key fits, the one that leaves least to the credential. */
  find(live: string): string | undefined {
    return [...new Set(wordsOf(live))]
      .flatMap((word) => this.#byWord.get(word) ?? [])
      .filter((key) => fits(key, live))
      .sort((left, right) => right.length - left.length)[0];
  }
}
