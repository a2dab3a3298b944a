// The credentials that have been seen so far, and the search for them in later text.
import { LRUCache } from 'lru-cache';
import { limits } from '../model/limits.js';
import { applyEdits } from '../wire/text-edits.js';
import { Names, REDACTED } from './names.js';
import { NEEDLE_WIDTH, Needles, type Span } from './needles.js';
import { PLAIN_POLICY, type PrivacyPolicy } from './policy.js';
import { hideTokens } from './token-shapes.js';
import { isPlaceholder } from './values.js';

/**
 * Each kind has its own pool, so a flood of one-off tokens cannot push a password out.
 * `given` is what the user named at start-up, and is never forgotten. `lasting` is for passwords
 * and keys, and `passing` for values that often change, such as cookies and bearer tokens.
 */
export type SecretKind = 'given' | 'lasting' | 'passing';
export type KnownSecret = [secret: string, kind: SecretKind];

const POOL_CHARACTERS = 1_000_000;
const ESCAPE = /%[0-9a-f]{2}/gi;

/** The base64 characters that depend on the secret alone, at each of its three alignments. */
function base64Forms(secret: string): string[] {
  const padded = Buffer.from(`\0\0${secret}`);
  return [0, 1, 2].map((offset) => {
    const bytes = padded.subarray(2 - offset);
    return bytes.toString('base64').slice(offset && offset + 1, Math.floor((bytes.length * 4) / 3));
  });
}

/** The ways in which a secret can appear: plain, in base64, as UTF-8 bytes and escaped in JSON. */
function formsOf(secret: string): string[] {
  const forms = [secret];
  for (const form of base64Forms(secret)) {
    forms.push(form);
    if (/[+/]/.test(form)) forms.push(form.replaceAll('+', '-').replaceAll('/', '_'));
  }
  if (/^[\w.~-]*$/.test(secret)) return forms;
  const asBytes = Buffer.from(secret).toString('latin1');
  const inJson = JSON.stringify(secret).slice(1, -1);
  return [...new Set([...forms, asBytes, asBytes.replaceAll(' ', '+'), inJson])];
}

/** Searches the percent-decoded text, and gives the spans as they lie in the original. */
function findEncoded(needles: Needles, text: string): Span[] {
  const escapes: number[] = [];
  const decoded = text.replace(ESCAPE, (escape, at: number) => {
    escapes.push(at - 2 * escapes.length);
    return String.fromCharCode(Number.parseInt(escape.slice(1), 16));
  });
  const original = (at: number): number => {
    let [low, high] = [0, escapes.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((escapes[middle] as number) < at) low = middle + 1;
      else high = middle;
    }
    return at + 2 * low;
  };
  if (escapes.length === 0) return [];
  return needles.find(decoded).map(([start, end]) => [original(start), original(end)]);
}

interface Remembered {
  secret: string;
  /** Empty until it is first looked for. */
  forms: string[];
}

/** Remembers credentials, to scrub them from whatever text comes later. */
export class Secrets {
  /** Grows with each new secret, so a caller can tell that a second pass is due. */
  learned = 0;
  readonly names: Names;
  #needles = new Needles();
  /** Indexing a secret's forms is slow, so it waits for a text that is long enough to hold one. */
  #waiting = new Set<Remembered>();
  #shortestWaiting = Infinity;
  #given: string[] = [];
  #pools = { lasting: this.#pool(), passing: this.#pool() };

  constructor(readonly policy: PrivacyPolicy = PLAIN_POLICY) {
    this.names = new Names(policy);
  }

  remember(secret: string, kind: SecretKind = 'lasting'): void {
    if (secret.length < NEEDLE_WIDTH || secret.includes(REDACTED)) return;
    const pool = kind === 'given' ? undefined : this.#pools[kind];
    if (pool && (secret.length > limits.secretLength || pool.get(secret))) return;
    if (pool && isPlaceholder(secret)) return;
    const remembered = { secret, forms: [] };
    this.#waiting.add(remembered);
    this.#shortestWaiting = Math.min(this.#shortestWaiting, secret.length);
    pool?.set(secret, remembered);
    if (!pool) this.#given.push(secret);
    this.learned++;
  }

  /** All that is remembered, in the order in which another thread should remember it. */
  known(): KnownSecret[] {
    const { lasting, passing } = this.#pools;
    const of = (kind: SecretKind, all: Iterable<string>): KnownSecret[] =>
      Array.from(all, (secret) => [secret, kind]);
    return [
      ...of('given', this.#given),
      ...of('lasting', lasting.rkeys()),
      ...of('passing', passing.rkeys()),
    ];
  }

  /** Takes `Basic …`, `Bearer …` or a bare value, and remembers the part that is secret. */
  rememberCredential(value: string, kind: SecretKind): void {
    const [, scheme, token] = /^(basic|bearer|token) +(\S+)\s*$/i.exec(value) ?? [];
    if (scheme?.toLowerCase() === 'basic' && token) this.rememberBasic(token);
    else this.remember(token ?? value, kind);
  }

  rememberBasic(token: string): void {
    const pair = Buffer.from(token, 'base64').toString();
    this.remember(token);
    if (pair.includes(':')) this.remember(pair.slice(pair.indexOf(':') + 1));
  }

  /** Hides the remembered secrets and the well-known tokens. It does not look at names. */
  scrub(text: string): string {
    return hideTokens(this.scrubRemembered(text));
  }

  scrubRemembered(text: string): string {
    if (this.learned === 0 || text.length < NEEDLE_WIDTH) return text;
    if (text.length >= this.#shortestWaiting) this.#indexWaiting();
    let spans = this.#needles.find(text);
    if (text.includes('%')) spans = spans.concat(findEncoded(this.#needles, text));
    if (spans.length === 0) return text;
    return applyEdits(
      text,
      spans.map(([start, end]) => [start, end, REDACTED]),
    );
  }

  #indexWaiting(): void {
    for (const remembered of this.#waiting) {
      remembered.forms = formsOf(remembered.secret);
      for (const form of remembered.forms) this.#needles.add(form);
    }
    this.#waiting.clear();
    this.#shortestWaiting = Infinity;
  }

  #pool(): LRUCache<string, Remembered> {
    return new LRUCache<string, Remembered>({
      max: limits.secrets,
      maxSize: POOL_CHARACTERS,
      sizeCalculation: ({ secret }) => secret.length,
      dispose: (remembered) => {
        this.#waiting.delete(remembered);
        for (const form of remembered.forms) this.#needles.remove(form);
      },
    });
  }
}
