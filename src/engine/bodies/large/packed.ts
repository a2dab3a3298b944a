// A large value crosses between threads in pieces, because taking it in whole costs as much as parsing it.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { deserialize, serialize } from 'node:v8';
import { isList, type JsonObject } from '../../../model/json.js';

/** About how many values a piece holds. A text counts as one for each so many characters. */
const PIECE_VALUES = 8192;
const CHARACTERS_PER_VALUE = 32;
const ORDINARY = { enumerable: true, writable: true, configurable: true };

type Key = string | number;
/** Where a container is, and its next children: a list's items, or an object's entries. */
type Piece = [path: Key[], children: unknown[]];

export interface Packed {
  bytes: Uint8Array;
  lengths: number[];
}

/** Stops counting once it is past `most`. */
function weigh(value: unknown, most: number): number {
  if (typeof value === 'string') return 1 + value.length / CHARACTERS_PER_VALUE;
  if (typeof value !== 'object' || value === null) return 1;
  let weight = 1;
  for (const child of isList(value) ? value : Object.values(value)) {
    weight += weigh(child, most - weight);
    if (weight > most) break;
  }
  return weight;
}

export const isHeavy = (value: unknown): boolean => weigh(value, PIECE_VALUES) > PIECE_VALUES;

function* piecesOf(container: object, path: Key[]): Generator<Piece> {
  const inList = isList(container);
  const entries: Iterable<[Key, unknown]> = inList
    ? container.entries()
    : Object.entries(container);
  let children: unknown[] = [];
  let total = 0;
  for (const [key, child] of entries) {
    const weight = weigh(child, PIECE_VALUES);
    const isSplit = weight > PIECE_VALUES && typeof child === 'object';
    const sent = isSplit ? (isList(child) ? [] : {}) : child;
    children.push(inList ? sent : [key, sent]);
    total += weight;
    if (total <= PIECE_VALUES) continue;
    yield [path, children];
    [children, total] = [[], 0];
    if (isSplit) yield* piecesOf(child as object, [...path, key]);
  }
  if (children.length > 0) yield [path, children];
}

export function pack(value: unknown): Packed {
  const pieces = Array.from(piecesOf([value], []), (piece) => serialize(piece));
  return { bytes: Buffer.concat(pieces), lengths: pieces.map(({ length }) => length) };
}

/** Lets the event loop turn after each piece. */
export async function unpack({ bytes, lengths }: Packed): Promise<unknown> {
  const root: unknown[] = [];
  let at = 0;
  for (const length of lengths) {
    const [path, children] = deserialize(bytes.subarray(at, (at += length))) as Piece;
    const container = path.reduce<unknown>((parent, key) => (parent as JsonObject)[key], root);
    if (isList(container)) container.push(...children);
    // Assigning would take a key named __proto__ for the prototype.
    else
      for (const [key, value] of children as [string, unknown][])
        Object.defineProperty(container, key, { value, ...ORDINARY });
    await nextTurn();
  }
  return root[0];
}
