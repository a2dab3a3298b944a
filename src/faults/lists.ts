/** What `empty-list` and `remove-items` share: finding the lists in a reply, and filtering them. */
import type { JSONPath } from 'jsonc-parser';
import { dig, isList, isObject, type JsonObject } from '../model/json.js';
import type { Content } from '../wire/content.js';
import { isSuccess } from '../wire/http.js';
import { filterLists } from '../wire/json-text.js';
import { CannotApply, type ExchangeContext, type MessagePlan, type Reply } from './action.js';
import { rewriteJson } from './rewrite.js';

/** Is given an item's JSON text, and says whether the item stays. */
type Keeps = (item: string) => boolean;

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

function filterJson(what: 'reply' | 'message', text: string, json: unknown, keeps: Keeps): string {
  const paths = listPaths(json);
  if (paths.length > 0) return filterLists(text, paths, keeps);
  throw new CannotApply(
    isRpcResponse(json) || isList(json)
      ? `the ${what} has no list in a JSON-RPC result`
      : `the ${what} is no list, and has no data list`,
  );
}

export async function filterReply(context: ExchangeContext, keeps: Keeps): Promise<Reply> {
  const { status } = (await context.real()).head;
  if (!isSuccess(status)) throw new CannotApply(`the reply's status is ${status}`);
  return rewriteJson(context, (text, json) => filterJson('reply', text, json, keeps));
}

export function filterMessage({ json, text = '' }: Content, keeps: Keeps): MessagePlan {
  if (json === undefined) throw new CannotApply('the message is not JSON');
  const payload = Buffer.from(filterJson('message', text, json, keeps));
  return { send: [{ kind: 'changed', payload }] };
}
