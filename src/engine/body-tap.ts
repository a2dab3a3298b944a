import { limits } from '../model/limits.js';
import type { StoredBody } from '../model/records.js';
import { learnBody, storeBody } from '../redaction/bodies.js';
import { isForm } from '../redaction/decoders.js';
import { hasMark } from '../redaction/marks.js';
import type { SecretScope } from '../redaction/policy.js';
import type { Secrets } from '../redaction/secrets.js';
import { Collector, readContent, readSmall, tooLarge, type Content } from '../wire/content.js';
import {
  bodyCoding,
  contentLength,
  headerValue,
  isJsonType,
  type RawHeaders,
} from '../wire/headers.js';
import type { Run } from './run.js';

/** The fields that a record gets for a body. Unless it is stored, its secrets are only learned. */
export function bodyFields(
  content: Content,
  contentType: string | undefined,
  scope: SecretScope,
  { secrets, storesBodies }: Pick<Run, 'secrets' | 'storesBodies'>,
): StoredBody {
  if (storesBodies) return storeBody(content, contentType, scope, secrets);
  learnBody(content, scope, secrets, contentType);
  return { uninspected: content.uninspected };
}

/** Watches a body pass, and keeps a copy only if something will read it. */
export class BodyTap {
  readonly contentType: string | undefined;
  bytes = 0;
  #coding: string | undefined;
  #collector: Collector | undefined;
  #small: Content | undefined;
  #isStopped = false;

  constructor(
    headers: RawHeaders,
    private readonly isNeeded: boolean,
    private readonly read = readSmall,
  ) {
    this.contentType = headerValue(headers, 'content-type');
    this.#coding = bodyCoding(headers);
    // Any small JSON body or form may be a login or a token, so it is searched for credentials.
    const limit = isNeeded ? limits.bodyBytes : limits.searchedBodyBytes;
    const isSearched = isJsonType(this.contentType) || isForm(this.contentType);
    const isWanted = isNeeded || (this.#coding === undefined && isSearched);
    if (isWanted && (contentLength(headers) ?? 0) <= limit) this.#collector = new Collector(limit);
  }

  /** Ask once the body has ended. Finding out reads a small one. */
  get isLarge(): boolean {
    const chunks = this.isNeeded && this.#collector?.chunks();
    return !!chunks && !(this.#small ??= this.read(chunks, this.#coding));
  }

  /** Takes no more, and gives what there is to read. */
  stop(): Buffer[] | undefined {
    this.#isStopped = true;
    return this.isNeeded ? this.#collector?.chunks() : undefined;
  }

  add(chunk: Buffer): void {
    if (this.#isStopped) return;
    this.bytes += chunk.length;
    this.#collector?.add(chunk);
  }

  /** What it holds, if that was kept and is JSON. */
  json(): unknown {
    return (this.#small ?? this.#collector?.content(this.#coding))?.json;
  }

  /** Undefined when there is nothing to say about the body. */
  content(secrets: Secrets): Content | undefined {
    if (this.bytes > limits.bodyBytes) return tooLarge(limits.bodyBytes);
    if (this.isNeeded) return this.#small ?? this.#collector?.content(this.#coding);
    const bytes = this.#collector?.bytes();
    return bytes && hasMark(bytes.toString('latin1'), secrets.names)
      ? readContent(bytes)
      : undefined;
  }
}
