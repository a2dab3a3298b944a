// Functions that map over JSON. Each returns the very same object if nothing in it changed, so
// callers can test for a change with `===`.
import { isList, isObject, type JsonObject } from '../model/json.js';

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

export function mapKeys(object: JsonObject, map: (key: string) => string): JsonObject {
  if (Object.keys(object).every((key) => map(key) === key)) return object;
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [map(key), value]));
}

export function mapItems(list: unknown[], map: (item: unknown, at: number) => unknown): unknown[] {
  const items = list.map(map);
  return items.some((item, at) => item !== list[at]) ? items : list;
}

export const isPairValue = (key: string): boolean => /^values?$/i.test(key);

/** The name in `{name, value}`, `{key, value}` or a JSON Patch. `preferred` picks among several. */
export function pairName(
  object: JsonObject,
  preferred?: (name: string) => boolean,
): string | undefined {
  if (!('value' in object || 'Value' in object || 'VALUE' in object || 'values' in object))
    return undefined;
  const names = Object.entries(object).flatMap(([key, name]) => {
    if (typeof name !== 'string') return [];
    if (key === 'path' && 'op' in object) return [name.slice(name.lastIndexOf('/') + 1)];
    return /^(?:name|key|header|field)$/i.test(key) ? [name] : [];
  });
  return (preferred && names.find(preferred)) ?? names[0];
}

/**
 * Maps the values of a map, or of a list of `{name, value}`, `[name, value]`, `name=value` or maps.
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
      if (name === undefined && ('name' in pair || 'key' in pair)) return pair;
      if (name === undefined) return mapValues(pair, (value, key) => map(key, value));
      return mapValues(pair, (value, key) => (isPairValue(key) ? map(name, value) : value));
    }
    if (typeof pair !== 'string') return pair;
    const [lead, name = '', found] = /^([\w.-]+)([:=])(?!\/\/) */.exec(pair) ?? [];
    if (!lead || (found !== separator && found !== '=')) return pair;
    return lead + String(map(name, pair.slice(lead.length)));
  });
  return other(mapped);
}
