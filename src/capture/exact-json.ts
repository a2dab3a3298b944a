import type { VerbatimJson } from '../privacy/bodies.js';
import { SkimmedJson, type Content } from '../wire/content.js';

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
