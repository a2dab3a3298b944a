import { limits } from '../model/limits.js';
import type { StoredBody } from '../model/records.js';
import type { SecretScope } from '../redaction/policy.js';
import { joinChunks, readSmall, sizeOf, type Content, type readContent } from '../wire/content.js';
import { bodyFields } from './body-tap.js';
import type { Run } from './run.js';

const MOST_KEPT = 4;
/** A shorter body is soon read again, and would only push out a list. */
const LEAST_BYTES = 2048;

interface Recent {
  encoded: Buffer;
  coding: string | undefined;
  content: Content;
  redacted?: {
    contentType: string | undefined;
    scope: SecretScope;
    learned: number;
    fields: StoredBody;
  };
}

/**
 * A client reads the same lists again and again. The same bytes hold the same content, and are
 * redacted the same until a new secret is known.
 */
export class RecentBodies {
  #kept: Recent[] = [];

  constructor(private readonly keeper: Pick<Run, 'secrets' | 'storesBodies'>) {}

  /** As `readSmall`. */
  read(
    chunks: Buffer[],
    coding: string | undefined,
    read: typeof readContent,
  ): Content | undefined {
    const size = sizeOf(chunks);
    if (size < LEAST_BYTES || size > limits.largeBodyBytes) return readSmall(chunks, coding, read);
    const encoded = joinChunks(chunks);
    const known = this.#kept.find((it) => it.coding === coding && it.encoded.equals(encoded));
    if (known) return known.content;
    const content = readSmall([encoded], coding, read);
    if (content) this.#kept = [{ encoded, coding, content }, ...this.#kept.slice(0, MOST_KEPT - 1)];
    return content;
  }

  /** As `bodyFields`. */
  fields(content: Content, contentType: string | undefined, scope: SecretScope): StoredBody {
    const { secrets } = this.keeper;
    const recent = this.#kept.find((it) => it.content === content);
    const last = recent?.redacted;
    if (
      last?.learned === secrets.learned &&
      last.scope === scope &&
      last.contentType === contentType
    )
      return last.fields;
    const fields = bodyFields(content, contentType, scope, this.keeper);
    if (recent) recent.redacted = { contentType, scope, learned: secrets.learned, fields };
    return fields;
  }
}
