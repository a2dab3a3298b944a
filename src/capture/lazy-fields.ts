// A record's body reaches the journal as JSON text, and few listeners read it. Parsing a body of 18
// MB would block all traffic for about 200 ms, so it is parsed only when its field is first read.

export type LazyField = 'body' | 'requestBody' | 'facts';
type Json = string | Buffer;

/** JSON up to this length is cheaper to parse at once than to define a getter for. */
const EAGER_LENGTH = 400;

/**
 * All records share one getter per field, and keep their text under a symbol. A closure for each
 * record would keep its body in memory until a full garbage collection.
 */
function lazyField(field: LazyField): { key: symbol; accessor: PropertyDescriptor } {
  const key = Symbol(field);
  const accessor: PropertyDescriptor & ThisType<Record<symbol, Json> & Record<string, unknown>> = {
    enumerable: true,
    configurable: true,
    get() {
      return (this[field] = JSON.parse(String(this[key])) as unknown);
    },
    set(value: unknown) {
      Object.defineProperty(this, field, { value, writable: true });
    },
  };
  return { key, accessor };
}

const fields = {
  body: lazyField('body'),
  requestBody: lazyField('requestBody'),
  facts: lazyField('facts'),
};

/** Adds a field that is parsed when it is first read, and is an ordinary property after that. */
export function parseOnDemand(record: object, field: LazyField, json: Json): void {
  if (json.length <= EAGER_LENGTH) return void Reflect.set(record, field, JSON.parse(String(json)));
  const { key, accessor } = fields[field];
  Object.defineProperty(record, key, { value: json });
  Object.defineProperty(record, field, accessor);
}
