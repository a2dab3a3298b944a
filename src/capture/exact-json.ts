import type { StoredBody } from '../model/records.js';
import { VerbatimJson } from '../privacy/bodies.js';
import { SkimmedJson, type Content } from '../wire/content.js';
import { isJsonType } from '../wire/headers.js';

const SOURCE = Symbol('source');
/** One getter for all records: a closure for each would keep its body alive until a full collection. */
const UNPARSED_BODY: PropertyDescriptor & ThisType<{ [SOURCE]: Content }> = {
  enumerable: true,
  configurable: true,
  get() {
    return this[SOURCE].json;
  },
  set(value: unknown) {
    Object.defineProperty(this, 'body', { value, writable: true });
  },
};

/** Gives a record the `body` that its listeners expect. One that was skimmed is parsed if they look. */
export function showBody(record: { body?: unknown }, { source }: VerbatimJson): void {
  if (source instanceof SkimmedJson)
    Object.defineProperties(record, { [SOURCE]: { value: source }, body: UNPARSED_BODY });
  else record.body = source.json;
}

function countQuotes(json: string): number {
  let count = 0;
  for (let at = json.indexOf('"'); at >= 0; at = json.indexOf('"', at + 1)) {
    let start = at;
    while (json[start - 1] === '\\') start--;
    if ((at - start) % 2 === 0) count++;
  }
  return count;
}

/** JSON in which nothing was redacted is stored as it was written, so that a replay has its bytes. */
export function keepingText(
  stored: StoredBody,
  content: Content,
  contentType: string | undefined,
): StoredBody {
  const { text } = content;
  if (stored.bodyEncoding !== 'json' || text === undefined) return stored;
  if (stored.body instanceof VerbatimJson) {
    if (stored.body.source !== content) return stored;
  } else {
    const { json } = content;
    if (stored.body !== json) return stored;
    const rewritten = JSON.stringify(json);
    // A repeated key hides its first value from the walk, so such a text is not known to be harmless.
    if (rewritten === text || countQuotes(rewritten) !== countQuotes(text)) return stored;
  }
  const body = stored.body instanceof VerbatimJson ? stored.body : new VerbatimJson(text, content);
  return body.text === text || contentType === undefined || isJsonType(contentType)
    ? { body, bodyEncoding: 'json' }
    : { body: text, bodyEncoding: 'text' };
}
