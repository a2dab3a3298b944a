// A record's bodies are written as text, and few listeners look at them.

export type HeavyField = 'body' | 'requestBody' | 'facts';
type Json = string | Buffer;

/** Up to this length, parsing costs less than putting it off. */
const SOONER_PARSED = 400;

/** One getter for all records: a closure for each would keep its body alive until a full collection. */
function unparsed(field: HeavyField): { key: symbol; accessor: PropertyDescriptor } {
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
  body: unparsed('body'),
  requestBody: unparsed('requestBody'),
  facts: unparsed('facts'),
};

/** Gives a record a field that is parsed if a listener looks, and is then that record's own. */
export function parseOnDemand(record: object, field: HeavyField, json: Json): void {
  if (json.length <= SOONER_PARSED)
    return void Reflect.set(record, field, JSON.parse(String(json)));
  const { key, accessor } = fields[field];
  Object.defineProperty(record, key, { value: json });
  Object.defineProperty(record, field, accessor);
}
