import { limits } from './limits.js';

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isList(value: unknown): value is unknown[] {
  return Array.isArray(value);
}

/** The value at a path of keys, or undefined. */
export function dig(value: unknown, ...path: string[]): unknown {
  let found = value;
  for (const key of path) found = isObject(found) ? found[key] : undefined;
  return found;
}

export function digText(value: unknown, ...path: string[]): string | undefined {
  const found = dig(value, ...path);
  return typeof found === 'string' ? found : undefined;
}

/** The list at a path of keys, or an empty list. */
export function digList(value: unknown, ...path: string[]): unknown[] {
  const found = dig(value, ...path);
  return isList(found) ? found : [];
}

/** Returns undefined if the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text.charCodeAt(0) === 0xfeff ? text.slice(1) : text);
  } catch {
    return undefined;
  }
}

/**
 * Replaces a byte order mark with a space, for a parser that refuses one. Offsets stay the same.
 */
export const blankBom = (text: string): string => text.replace(/^\ufeff/, ' ');

export function isTooDeep(value: unknown, room: number = limits.jsonDepth): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (room === 0) return true;
  if (isList(value)) {
    for (const item of value) if (isTooDeep(item, room - 1)) return true;
  } else {
    for (const key in value) if (isTooDeep((value as JsonObject)[key], room - 1)) return true;
  }
  return false;
}

function isEqual(left: unknown, right: unknown): boolean {
  if (isList(left) && isList(right)) {
    return left.length === right.length && left.every((item, at) => isEqual(item, right[at]));
  }
  if (!isObject(left) || !isObject(right)) return left === right;
  const keys = Object.keys(left);
  return (
    keys.length === Object.keys(right).length && keys.every((key) => isEqual(left[key], right[key]))
  );
}

/** The dotted path at which `actual` first lacks what `subset` holds. Arrays compare whole. */
export function firstDifference(subset: unknown, actual: unknown, at: string): string | undefined {
  if (!isObject(subset)) return isEqual(subset, actual) ? undefined : at;
  if (!isObject(actual)) return at;
  for (const [key, wanted] of Object.entries(subset)) {
    const found = Object.hasOwn(actual, key) ? actual[key] : undefined;
    const difference = firstDifference(wanted, found, `${at}.${key}`);
    if (difference !== undefined) return difference;
  }
  return undefined;
}

/** JSON Merge Patch, RFC 7396. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch;
  const merged = new Map(isObject(target) ? Object.entries(target) : []);
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, mergePatch(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

/** A copy with every text, and every key, passed through `map`. */
export function mapTexts<T>(value: T, map: (text: string) => string): T {
  if (typeof value === 'string') return map(value) as T;
  if (isList(value)) return value.map((item) => mapTexts(item, map)) as T;
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([key, child]) => [map(key), mapTexts(child, map)]);
  return Object.fromEntries(entries) as T;
}
