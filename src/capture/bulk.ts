import type { Entry } from '../model/records.js';
import { parseOnDemand, type LazyField } from './lazy-fields.js';

/** A large field of a line, redacted and serialised on another thread. */
export interface Bulk {
  field: LazyField;
  /** JSON, just as the file will hold it. */
  bytes: Uint8Array;
  isBase64?: boolean;
  /** What the bytes say, if that is at hand. */
  value?: unknown;
}

export function asBuffer({ buffer, byteOffset, length }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, length);
}

/** Gives a record its large fields back. */
export function attachBulk(entry: Entry, bulk: Bulk[]): void {
  for (const { field, bytes, value } of bulk) {
    if (value === undefined) parseOnDemand(entry, field, asBuffer(bytes));
    else Reflect.set(entry, field, value);
  }
}
