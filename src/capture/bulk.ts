import type { Entry } from '../model/records.js';

/** A large field of a line, redacted and serialised on another thread. */
export interface Bulk {
  field: 'body' | 'requestBody' | 'facts';
  /** JSON, just as the file will hold it. */
  bytes: Uint8Array;
  isBase64?: boolean;
  /** What the bytes say, if that is at hand. */
  value?: unknown;
}

export function asBuffer({ buffer, byteOffset, length }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, length);
}

/** Gives a record its large fields back. One is parsed only if a listener asks for it. */
export function attachBulk(entry: Entry, bulk: Bulk[]): void {
  for (const { field, bytes, value } of bulk) {
    let parsed = value;
    Object.defineProperty(entry, field, {
      enumerable: true,
      get: (): unknown => (parsed ??= JSON.parse(asBuffer(bytes).toString())),
    });
  }
}
