/**
 * The edits that `patch`, `empty-list` and `remove-items` make to JSON. An edit is plain data, so that
 * a large reply can be sent with it to the worker thread.
 */
import type { JSONPath } from 'jsonc-parser';
import { dig, isList, isObject, parseJson, type JsonObject } from '../model/json.js';
import type { Content } from '../wire/content.js';
import { fieldText, filterLists, patchText } from '../wire/json-text.js';

/** A JSON Merge Patch, or the IDs of the items to remove from a list. */
export type JsonEdit = { patch: JsonObject } | { remove: string[] | 'all' };

/** The edited bytes, or the end of a sentence such as "the reply is not JSON". */
export type Edited = { bytes: Uint8Array } | { problem: string };

const isRpcResponse = (json: unknown): json is JsonObject =>
  isObject(json) && 'jsonrpc' in json && ('result' in json || 'error' in json);

/** A JSON-RPC result is either a list, or an object with lists such as MCP's `{ tools: [] }`. */
function resultLists({ result }: JsonObject): JSONPath[] {
  if (isList(result)) return [['result']];
  const fields = isObject(result) ? Object.entries(result) : [];
  return fields.filter(([, value]) => isList(value)).map(([name]) => ['result', name]);
}

/** The paths of the lists to edit. Clients validate the envelope around a list, so that stays. */
function listPaths(json: unknown): JSONPath[] {
  if (isRpcResponse(json)) return resultLists(json);
  if (!isList(json)) return isList(dig(json, 'data')) ? [['data']] : [];
  const isBatch = json.length > 0 && json.every(isRpcResponse);
  return isBatch
    ? json.flatMap((each, at) => resultLists(each).map((path) => [at, ...path]))
    : [[]];
}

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

export function editJson({ json, text = '', uninspected }: Content, edit: JsonEdit): Edited {
  if (json === undefined) return { problem: `is ${uninspected ?? 'not JSON'}` };
  if ('patch' in edit) return { bytes: Buffer.from(patchText(text, edit.patch)) };
  const paths = listPaths(json);
  const keeps = edit.remove === 'all' ? () => false : hasNoneOf(edit.remove);
  if (paths.length > 0) return { bytes: Buffer.from(filterLists(text, paths, keeps)) };
  return isRpcResponse(json) || isList(json)
    ? { problem: 'has no list in a JSON-RPC result' }
    : { problem: 'is no list, and has no data list' };
}
