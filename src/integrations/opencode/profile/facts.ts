import { dig, digList, digText, isList, isObject } from '../../../model/json.js';
import type { Facts } from '../../../model/summary.js';
import type { Content } from '../../../wire/content.js';
import { isSuccess } from '../../../wire/http.js';
import { isListRead, isSessionStep, type Operation } from './routes.js';

/**
 * Returns one text field of every item. If any item lacks it the result is undefined, because a
 * partial list would be misleading.
 */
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

export function requestFacts(operation: Operation, body: unknown): Facts {
  if (!isObject(body)) return {};
  // OpenCode 1.x also serves this route, and there the text and files are inside `prompt`.
  const content = isObject(body['prompt']) ? body['prompt'] : body;
  const text = digText(content, 'text');
  const skills = pluck(body['skills'] ?? [], 'id');
  if (operation.kind === 'command') return { name: digText(body, 'name'), text, skills };
  if (operation.kind !== 'prompt') return {};
  return {
    text,
    skills,
    delivery: digText(body, 'delivery') ?? null,
    files: digList(content, 'files').map((file) =>
      fileName(digText(file, 'name'), digText(file, 'uri')),
    ),
  };
}

function listFacts(operation: Operation, list: unknown): Facts | undefined {
  if (operation.kind === 'models') return isList(list) ? { models: list.length } : undefined;
  if (operation.kind === 'commands') {
    const commands = pluck(list, 'name');
    return commands && { commands };
  }
  // The skills of OpenCode 1.x have no ID, and go by their names.
  const skills = pluck(list, 'id') ?? pluck(list, 'name');
  return skills && { skills };
}

export function replyFacts(operation: Operation, status: number, content: Content): Facts {
  if (!isSuccess(status) || (content.uninspected && !content.corrupt)) return {};
  if (isListRead(operation))
    return listFacts(operation, dig(content.json, 'data')) ?? { unreadable: true };
  const needsJson = isSessionStep(operation) && status !== 204;
  return needsJson && content.json === undefined ? { unreadable: true } : {};
}
