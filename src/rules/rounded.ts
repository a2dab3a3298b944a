import { actions } from '../faults/index.js';
import type { Problem } from '../model/issues.js';
import { digText, isList, isObject } from '../model/json.js';

const LONG_INTEGER = /(?<![\w.])(?:\d{16,}|0x[\da-f]{14,})(?![\w.])/gi;
const ADVICE =
  'this integer would be rounded; put it in quotes, or to send it as a number, give the whole body or data as text';

function isRounded(digits: string): boolean {
  const value = Number(digits);
  return !Number.isFinite(value) || String(value) !== BigInt(digits).toString();
}

function* find(
  value: unknown,
  rounded: Set<number>,
  path: PropertyKey[],
  isSetting: boolean,
): Generator<Problem> {
  if (isSetting && typeof value === 'number' && rounded.has(Math.abs(value)))
    yield { path, message: ADVICE };
  if (!isList(value) && !isObject(value)) return;
  const isRule = 'id' in value && actions.some(({ name }) => name === digText(value, 'action'));
  for (const [key, child] of isList(value) ? value.entries() : Object.entries(value)) {
    // What a match is compared with is rounded too, so it still fits.
    yield* find(child, rounded, [...path, key], isSetting || (isRule && key !== 'match'));
  }
}

/** The integers that a rule in this document would send with other digits than its `text` has. */
export function roundedIntegers(value: unknown, text: string): Problem[] {
  const rounded = new Set(text.match(LONG_INTEGER)?.filter(isRounded).map(Number));
  return rounded.size > 0 ? [...find(value, rounded, [], false)] : [];
}
