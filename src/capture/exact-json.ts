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
  return json.replace(/\\./g, '').split('"').length;
}

/** JSON in which nothing was redacted is stored as it was written, so that a replay has its bytes. */
export function keepingText(
  stored: StoredBody,
  content: Content,
  contentType: string | undefined,
): StoredBody {
  const { text } = content;
  if (stored.bodyEncoding !== 'json' || text === undefined) return stored;
  const isVerbatim = stored.body instanceof VerbatimJson;
  if (!isVerbatim) {
    const { json } = content;
    if (stored.body !== json) return stored;
    const rewritten = JSON.stringify(json);
    // A repeated key hides its first value from the walk, so such a text is not known to be harmless.
    if (rewritten === text || countQuotes(rewritten) !== countQuotes(text)) return stored;
  }
  // In JSON a raw line break can only be spacing, and trimming also takes off a BOM.
  const oneLine =
    stored.body instanceof VerbatimJson ? stored.body.text : text.replace(/[\r\n]\s*/g, '').trim();
  if (oneLine !== text && !isJsonType(contentType)) return { body: text, bodyEncoding: 'text' };
  return isVerbatim ? stored : { body: new VerbatimJson(oneLine, content), bodyEncoding: 'json' };
}
