import { z } from 'zod';
import { parseJson } from '../model/json.js';
import { wireText } from '../model/match.js';
import { fieldText } from '../wire/json-text.js';
import { defineAction } from './action.js';
import { filterMessage, filterReply } from './lists.js';

/** The ways that a rule may write an item's `id`: `1.0` is matched by both "1.0" and "1". */
function idSpellings(item: string): string[] {
  const source = fieldText(item, 'id') ?? '';
  const id = parseJson(source);
  if (typeof id === 'string') return [id];
  if (typeof id !== 'number') return [];
  // Parsing rounds a very large integer, and the result could be another item's ID.
  return Math.abs(id) <= Number.MAX_SAFE_INTEGER ? [source, String(id)] : [source];
}

function hasNoneOf(ids: string[]): (item: string) => boolean {
  const unwanted = new Set(ids);
  return (item) => !idSpellings(item).some((id) => unwanted.has(id));
}

/** Removes the items with these IDs from a JSON list. */
export const removeItems = defineAction(
  'remove-items',
  { ids: z.array(wireText).min(1) },
  {
    onExchange: ({ ids }, context) => filterReply(context, hasNoneOf(ids)),
    onMessage: ({ ids }, message) => filterMessage(message, hasNoneOf(ids)),
  },
);
