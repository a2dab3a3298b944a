import { dig, digText, isList, isObject } from '../../../model/json.js';
import type { Facts } from '../../../model/summary.js';
import type { Content } from '../../../wire/content.js';
import { isSuccess } from '../../../wire/http.js';
import { isListRead, isSessionStep, type Endpoint } from './routes.js';

/** One text field of every item. Undefined if any item lacks it: half a list is no fact. */
export function pluck(list: unknown, key: string): string[] | undefined {
  if (!isList(list)) return undefined;
  const values = list.map((item) => digText(item, key));
  return values.every((value) => value !== undefined) ? values : undefined;
}

export function fileName(name: string | undefined, uri = ''): string {
  // A data: URI is the file's content, not its name.
  const fromUri = /^data:/i.test(uri) ? undefined : uri.split(/[?#]/)[0]?.split('/').pop();
  return name ?? (fromUri || '(unnamed)');
}

export function requestFacts(endpoint: Endpoint, body: unknown): Facts {
  if (!isObject(body)) return {};
  const text = digText(body, 'text');
  const skills = pluck(body['skills'] ?? [], 'id');
  if (endpoint.kind === 'command') return { name: digText(body, 'name'), text, skills };
  if (endpoint.kind !== 'prompt') return {};
  return {
    text,
    skills,
    delivery: digText(body, 'delivery') ?? null,
    files: isList(body['files'])
      ? body['files'].map((file) => fileName(digText(file, 'name'), digText(file, 'uri')))
      : [],
  };
}

function listFacts(endpoint: Endpoint, list: unknown): Facts | undefined {
  if (endpoint.kind === 'models') return isList(list) ? { models: list.length } : undefined;
  const names = pluck(list, endpoint.kind === 'skills' ? 'id' : 'name');
  return names && (endpoint.kind === 'skills' ? { skills: names } : { commands: names });
}

export function replyFacts(endpoint: Endpoint, status: number, content: Content): Facts {
  if (!isSuccess(status) || (content.uninspected && !content.corrupt)) return {};
  if (isListRead(endpoint))
    return listFacts(endpoint, dig(content.json, 'data')) ?? { unreadable: true };
  const needsJson = isSessionStep(endpoint) && status !== 204;
  return needsJson && content.json === undefined ? { unreadable: true } : {};
}
