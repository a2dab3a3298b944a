import type { Entry } from '../model/records.js';
import { asBuffer } from '../wire/content.js';
import { parseOnDemand, type LazyField } from './lazy-fields.js';

/** A large field of a line, which the worker thread has already redacted and serialised. */
export interface LargeField {
  field: LazyField;
  /** The field's JSON, exactly as it will be written to the file. */
  bytes: Uint8Array;
  isBase64?: boolean;
  /** The parsed value, if it is already available. */
  value?: unknown;
}

/** Adds the large fields to a record, for the journal's listeners. */
export function attachLargeFields(entry: Entry, largeFields: LargeField[]): void {
  for (const { field, bytes, value } of largeFields) {
    if (value === undefined) parseOnDemand(entry, field, asBuffer(bytes));
    else Reflect.set(entry, field, value);
  }
}
