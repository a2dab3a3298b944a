import type { StoredBody } from '../model/records.js';
import { VerbatimJson } from '../privacy/bodies.js';
import type { Content } from '../wire/content.js';
import { isJsonType } from '../wire/headers.js';

function countQuotes(json: string): number {
  return json.replace(/\\./g, '').split('"').length;
}

/** JSON in which nothing was redacted is stored as it was written, so that a replay has its bytes. */
export function keepingText(
  stored: StoredBody,
  { text, json }: Content,
  contentType: string | undefined,
): StoredBody {
  if (stored.bodyEncoding !== 'json' || text === undefined) return stored;
  const isVerbatim = stored.body instanceof VerbatimJson;
  if (!isVerbatim) {
    if (stored.body !== json) return stored;
    const rewritten = JSON.stringify(json);
    // A repeated key hides its first value from the walk, so such a text is not known to be harmless.
    if (rewritten === text || countQuotes(rewritten) !== countQuotes(text)) return stored;
  }
  // In JSON a raw line break can only be spacing, and trimming also takes off a BOM.
  const oneLine =
    stored.body instanceof VerbatimJson ? stored.body.text : text.replace(/[\r\n]\s*/g, '').trim();
  if (oneLine !== text && !isJsonType(contentType)) return { body: text, bodyEncoding: 'text' };
  return isVerbatim ? stored : { body: new VerbatimJson(oneLine, json), bodyEncoding: 'json' };
}
