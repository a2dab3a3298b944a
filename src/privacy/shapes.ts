// Maps over JSON that give the same value back if nothing in it changed.
import { isList, isObject, type JsonObject } from '../model/json.js';
import { REDACTED, type Names } from './names.js';

export function mapValues(
  object: JsonObject,
  map: (value: unknown, key: string) => unknown,
): JsonObject {
  let result = object;
  for (const key of Object.keys(object)) {
    const mapped = map(object[key], key);
    if (mapped === object[key]) continue;
    if (result === object) result = { ...object };
    result[key] = mapped;
  }
  return result;
}

export function mapItems(list: unknown[], map: (item: unknown, at: number) => unknown): unknown[] {
  const items = list.map(map);
  return items.some((item, at) => item !== list[at]) ? items : list;
}

/** The name in `{name, value}` or `{key, value}`. */
export function pairName(object: JsonObject): string | undefined {
  if (!('value' in object || 'Value' in object)) return undefined;
  const name = object.name ?? object.key ?? object.Name ?? object.Key ?? object.header;
  return typeof name === 'string' ? name : undefined;
}

/**
 * Maps the values of a map, or of a list of `{name, value}`, `[name, value]` or `name=value`.
 * `other` gets whatever is none of those, such as a list of names alone.
 */
export function mapPairs(
  pairs: unknown,
  separator: string,
  map: (name: string, value: unknown) => unknown,
  other: (value: unknown) => unknown,
): unknown {
  if (isObject(pairs)) return mapValues(pairs, (value, name) => map(name, value));
  if (!isList(pairs)) return other(pairs);
  const mapped = mapItems(pairs, (pair) => {
    if (isList(pair) && pair.length === 2 && typeof pair[0] === 'string')
      return mapItems(pair, (item, at) => (at === 1 ? map(String(pair[0]), item) : item));
    if (isObject(pair)) {
      const name = pairName(pair);
      if (name === undefined) return pair;
      return mapValues(pair, (value, key) => (/^value$/i.test(key) ? map(name, value) : value));
    }
    if (typeof pair !== 'string') return pair;
    const [lead, name = '', found] = /^([\w-]+)([:=])(?!\/\/) */.exec(pair) ?? [];
    if (!lead || found !== separator) return pair;
    return lead + String(map(name, pair.slice(lead.length)));
  });
  return other(mapped);
}

/** Blanks every text and number and keeps the shape, so a client's schema still accepts it. */
export function blank(
  value: unknown,
  key: string,
  names: Names,
  learn: (secret: string, key: string) => unknown,
): unknown {
  if (typeof value === 'string' || typeof value === 'number') learn(String(value), key);
  if (typeof value === 'string') return value === '' ? value : REDACTED;
  if (typeof value === 'number') return 0;
  if (isList(value)) return mapItems(value, (item) => blank(item, key, names, learn));
  if (!isObject(value)) return value;
  return mapValues(value, (child, name) =>
    names.fieldKind(name) === 'identity' ? child : blank(child, name, names, learn),
  );
}
