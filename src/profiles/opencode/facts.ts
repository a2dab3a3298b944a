import { dig, digText, isList, isObject, type JsonObject } from '../../model/json.js';
import type { Facts } from '../../model/summary.js';
import type { Content } from '../../wire/content.js';
import { isSuccess } from '../../wire/http.js';
import { isListRead, isSessionStep, type Route } from './routes.js';

/** One text field of every item. Undefined if any item lacks it: half a list is no fact. */
function pluck(list: unknown, key: string): string[] | undefined {
  if (!isList(list)) return undefined;
  const values = list.map((item) => digText(item, key));
  return values.every((value) => value !== undefined) ? values : undefined;
}

function fileName(file: unknown): string {
  const uri = digText(file, 'uri') ?? '';
  // A data: URI is the file's content, not its name.
  const fromUri = /^data:/i.test(uri) ? undefined : uri.split(/[?#]/)[0]?.split('/').pop();
  return digText(file, 'name') ?? (fromUri || '(unnamed)');
}

export function requestFacts(route: Route, body: unknown): Facts {
  if (!isObject(body)) return {};
  const text = digText(body, 'text');
  if (route.kind === 'command') return { name: digText(body, 'name'), text };
  if (route.kind !== 'prompt') return {};
  return {
    text,
    skills: pluck(body['skills'] ?? [], 'id'),
    delivery: digText(body, 'delivery') ?? null,
    files: isList(body['files']) ? body['files'].map(fileName) : [],
  };
}

function listFacts(route: Route, list: unknown): Facts | undefined {
  if (route.kind === 'models') return isList(list) ? { models: list.length } : undefined;
  const names = pluck(list, route.kind === 'skills' ? 'id' : 'name');
  return names && (route.kind === 'skills' ? { skills: names } : { commands: names });
}

export function replyFacts(route: Route, status: number, content: Content): Facts {
  if (!isSuccess(status) || (content.uninspected && !content.corrupt)) return {};
  if (isListRead(route)) return listFacts(route, dig(content.json, 'data')) ?? { unreadable: true };
  const needsJson = isSessionStep(route) && status !== 204;
  return needsJson && content.json === undefined ? { unreadable: true } : {};
}

export function serverVersion(route: Route, reply: unknown): string | undefined {
  return route.kind === 'info' ? digText(reply, 'version') : undefined;
}

/** A list reply with other entries. Clients validate the envelope, so it stays. */
export function editList(reply: unknown, edit: (items: unknown[]) => unknown[]): unknown {
  if (!isObject(reply) || !isList(reply['data'])) return undefined;
  return { ...reply, data: edit(reply['data']) };
}

const errorTags: Record<number, string> = {
  400: 'InvalidRequestError',
  401: 'UnauthorizedError',
  404: 'LocationNotFoundError',
  503: 'ServiceUnavailableError',
};

export function errorBody(status: number, message: string): JsonObject {
  return { _tag: errorTags[status] ?? 'UnknownError', message };
}
