// Sends a large parsed value between threads in pieces. Receiving it in one message would block the
// event loop for as long as parsing it.
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { deserialize, serialize } from 'node:v8';
import { isList, type JsonObject } from '../../../model/json.js';

/** Roughly how many values a piece holds. A string counts as one more per `CHARACTERS_PER_VALUE`. */
const PIECE_VALUES = 8192;
const CHARACTERS_PER_VALUE = 32;
const PLAIN_PROPERTY = { enumerable: true, writable: true, configurable: true };

type Key = string | number;
/** The path to an array or object, and its next children: items, or key and value pairs. */
type Piece = [path: Key[], children: unknown[]];

export interface Packed {
  bytes: Uint8Array;
  lengths: number[];
}

/** Counts the values inside `value`, and stops once it is past `most`. */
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

/** Rebuilds the value, and yields to the event loop after each piece. */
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
        Object.defineProperty(container, key, { value, ...PLAIN_PROPERTY });
    await yieldToEventLoop();
  }
  return root[0];
}
