import { limits } from '../../model/limits.js';
import { isForm } from '../../redaction/decoders.js';
import { mayHoldCredential } from '../../redaction/name-search.js';
import type { Secrets } from '../../redaction/secrets.js';
import { Collector, readContent, tooLarge, type Content } from '../../wire/content.js';
import {
  bodyCoding,
  contentLength,
  headerValue,
  isJsonType,
  type RawHeaders,
} from '../../wire/headers.js';

/** Counts a body's bytes as they stream past, and keeps a copy only if something will read it. */
export class BodyTap {
  readonly contentType: string | undefined;
  bytes = 0;
  #coding: string | undefined;
  #collector: Collector | undefined;
  #isStopped = false;

  constructor(
    headers: RawHeaders,
    private readonly isNeeded: boolean,
  ) {
    this.contentType = headerValue(headers, 'content-type');
    this.#coding = bodyCoding(headers);
    // Any small JSON body or form may be a login or a token, so it is searched for credentials.
    const limit = isNeeded ? limits.bodyBytes : limits.searchedBodyBytes;
    const isSearched = isJsonType(this.contentType) || isForm(this.contentType);
    const isWanted = isNeeded || (this.#coding === undefined && isSearched);
    if (isWanted && (contentLength(headers) ?? 0) <= limit) this.#collector = new Collector(limit);
  }

  add(chunk: Buffer): void {
    if (this.#isStopped) return;
    this.bytes += chunk.length;
    this.#collector?.add(chunk);
  }

  /** The body's value, if a copy was kept and is JSON. */
  json(): unknown {
    return this.#collector?.content(this.#coding).json;
  }

  /** Stops counting, and gives what there is to inspect. Undefined if the line says nothing of the body. */
  stop(secrets: Secrets): Buffer[] | Content | undefined {
    this.#isStopped = true;
    if (this.bytes > limits.bodyBytes) return tooLarge(limits.bodyBytes);
    if (this.isNeeded) return this.#collector?.chunks();
    const bytes = this.#collector?.bytes();
    return bytes && mayHoldCredential(bytes.toString('latin1'), secrets.names)
      ? readContent(bytes)
      : undefined;
  }
}
