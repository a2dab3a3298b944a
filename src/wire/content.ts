import { isUtf8 } from 'node:buffer';
import zlib from 'node:zlib';
import { errorFacts } from '../model/errors.js';
import { isTooDeep, parseJson } from '../model/json.js';
import { formatBytes, limits } from '../model/limits.js';
import { isShallowJson } from './json-pattern.js';

/** A body or message, as far as it could be read. */
export interface Content {
  /** The decompressed bytes. Absent when the body could not be read. */
  bytes?: Buffer;
  /** Present when the bytes are UTF-8. */
  text?: string;
  /** Present when the text is JSON. */
  json?: unknown;
  /** The body as a profile's expressions see it, if the worker thread has computed that. */
  view?: unknown;
  /** Why it was not read. */
  uninspected?: string;
  /** The bytes are invalid, so their receiver cannot read them either. */
  corrupt?: boolean;
}

type Decoder = (bytes: Buffer, options: { maxOutputLength: number }) => Buffer;

export const hasZlibHeader = (bytes: Buffer): boolean =>
  bytes.length > 1 && (bytes.readUInt8(0) & 0x0f) === 8 && bytes.readUInt16BE(0) % 31 === 0;

/** gzip ends with its decoded length, so we can allocate one buffer instead of joining many. */
const gunzip: Decoder = (bytes, { maxOutputLength }) => {
  const length = bytes.length < 4 ? 0 : bytes.readUInt32LE(bytes.length - 4);
  const chunkSize = Math.max(zlib.constants.Z_DEFAULT_CHUNK, Math.min(length, maxOutputLength) + 1);
  return zlib.gunzipSync(bytes, { maxOutputLength, chunkSize });
};

const decoders = new Map<string, Decoder | undefined>([
  ['identity', (bytes) => bytes],
  ['gzip', gunzip],
  ['x-gzip', gunzip],
  ['br', zlib.brotliDecompressSync],
  [
    'deflate',
    (bytes, options) =>
      (hasZlibHeader(bytes) ? zlib.inflateSync : zlib.inflateRawSync)(bytes, options),
  ],
  // Node has zstd from 22.15 on.
  ['zstd', (zlib as { zstdDecompressSync?: Decoder }).zstdDecompressSync],
]);

export function tooLarge(limit: number): Content {
  return { uninspected: `larger than the limit of ${formatBytes(limit)}` };
}

/** A shorter text is parsed at once, since checking it first would save next to nothing. */
const LAZY_JSON_LENGTH = 4096;

/** Text that is known to be JSON, and is parsed only if its value is read. */
class LazyJson implements Content {
  #json: unknown;

  constructor(
    readonly bytes: Buffer,
    readonly text: string,
  ) {}

  get json(): unknown {
    return (this.#json ??= parseJson(this.text));
  }
}

/** Tells whether content is JSON without causing it to be parsed. */
export function isJson(content: Content): boolean {
  return content instanceof LazyJson || content.json !== undefined;
}

/** Reads decompressed bytes as text and as JSON, where they are valid as such. */
export function readContent(bytes: Buffer): Content {
  if (!isUtf8(bytes)) return { bytes };
  const text = bytes.toString();
  // The pattern needs memory for each value that it passes, so it is not used on a large body.
  const isMedium = text.length >= LAZY_JSON_LENGTH && text.length <= limits.largeBodyBytes;
  if (isMedium && isShallowJson(text)) return new LazyJson(bytes, text);
  const json = /^\s*[[{"\dtfn-]/.test(text) ? parseJson(text) : undefined;
  if (text.length > 2 * limits.jsonDepth && isTooDeep(json)) {
    return { uninspected: `JSON nested deeper than the limit of ${limits.jsonDepth}` };
  }
  return { bytes, text, json };
}

/** Decompresses a copy of a body by its `Content-Encoding`, and reads it. */
export function decodeContent(
  encoded: Buffer,
  contentEncoding: string | undefined,
  limit: number = limits.bodyBytes,
): Content {
  if (encoded.length > limit) return tooLarge(limit);
  if (!contentEncoding || encoded.length === 0) return readContent(encoded);
  let bytes = encoded;
  for (const coding of contentEncoding.toLowerCase().split(',').reverse()) {
    const decode = decoders.get(coding.trim());
    if (!decode) return { uninspected: 'a content coding that this Node version cannot decode' };
    try {
      bytes = decode(bytes, { maxOutputLength: limit });
    } catch (error) {
      if (errorFacts(error).code === 'ERR_BUFFER_TOO_LARGE') return tooLarge(limit);
      return { uninspected: `not valid ${coding.trim()}`, corrupt: true };
    }
  }
  return readContent(bytes);
}

const TOO_LARGE_REASON = tooLarge(limits.largeBodyBytes).uninspected;

/**
 * Reads a body on the event loop. Returns undefined if it is too large for that, before or after
 * decoding.
 */
export function readSmall(chunks: Buffer[], coding: string | undefined): Content | undefined {
  if (sizeOf(chunks) > limits.largeBodyBytes) return undefined;
  const content = decodeContent(joinChunks(chunks), coding, limits.largeBodyBytes);
  return content.uninspected === TOO_LARGE_REASON ? undefined : content;
}

/** A buffer that has crossed between threads arrives as a plain `Uint8Array`. */
export function asBuffer({ buffer, byteOffset, length }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, length);
}

export function sizeOf(chunks: Buffer[]): number {
  return chunks.reduce((size, { length }) => size + length, 0);
}

export function joinChunks(chunks: Buffer[]): Buffer {
  return chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
}

/** Collects chunks as they pass, and discards them all once their size exceeds a limit. */
export class Collector {
  #chunks: Buffer[] = [];
  #size = 0;

  constructor(private readonly limit: number) {}

  get overflowed(): boolean {
    return this.#size > this.limit;
  }

  add(chunk: Buffer): void {
    this.#size += chunk.length;
    if (this.overflowed) this.#chunks.length = 0;
    else this.#chunks.push(chunk);
  }

  /** Undefined past the limit. */
  chunks(): Buffer[] | undefined {
    return this.overflowed ? undefined : this.#chunks;
  }

  /** Undefined past the limit. */
  bytes(): Buffer | undefined {
    return this.overflowed ? undefined : joinChunks(this.#chunks);
  }

  content(contentEncoding?: string): Content {
    const bytes = this.bytes();
    return bytes ? decodeContent(bytes, contentEncoding) : tooLarge(this.limit);
  }
}
