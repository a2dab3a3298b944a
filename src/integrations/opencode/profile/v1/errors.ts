import type { JsonObject } from '../../../../model/json.js';

/** Resources with a "not found" error of their own: its tag, and the field that names the resource. */
const NOT_FOUND_ERRORS: [path: RegExp, tag: string, field: string][] = [
  [/^\/mcp\/([^/]+)/, 'McpServerNotFoundError', 'name'],
  [/^\/pty\/([^/]+)(\/connect-token)?$/, 'PtyNotFoundError', 'ptyID'],
  [/^\/project\/([^/]+)/, 'ProjectNotFoundError', 'projectID'],
  [/^\/question\/([^/]+)/, 'QuestionNotFoundError', 'requestID'],
  [/^\/permission\/([^/]+)/, 'PermissionNotFoundError', 'requestID'],
];

/**
 * A 400 is usually `BadRequest` for a GET and `InvalidRequestError` for other methods. These routes
 * are the exceptions.
 */
const GETS_WITH_INVALID_REQUEST =
  /^\/(session\/[^/]+(\/(children|todo|message.*))?|experimental\/(tool.*|worktree))$/;
const WRITES_WITH_BAD_REQUEST =
  /\/(dispose|share|(dis)?connect|connect-token|git\/init|generate-name|sync\/start|sync-list)$|^\/tui\/(open|submit|clear|show|control)/;
const DELETES_WITH_BAD_REQUEST = /^\/(mcp|pty)\//;

function badRequest(method: string, path: string, message: string): JsonObject {
  const usesBadRequest =
    method === 'GET'
      ? !GETS_WITH_INVALID_REQUEST.test(path)
      : WRITES_WITH_BAD_REQUEST.test(path) ||
        (method === 'DELETE' && DELETES_WITH_BAD_REQUEST.test(path));
  return usesBadRequest
    ? { name: 'BadRequest', data: { message } }
    : { _tag: 'InvalidRequestError', message };
}

function notFound(path: string, message: string): JsonObject {
  for (const [pattern, _tag, field] of NOT_FOUND_ERRORS) {
    const id = pattern.exec(path)?.[1];
    if (id) return { _tag, [field]: id, message };
  }
  return { name: 'NotFoundError', data: { message } };
}

/**
 * Builds the error body that the OpenAPI document of 1.x declares for this request and status. If
 * it declares none, this is the body that 1.x sends for an unexpected error.
 */
export function errorBody(
  method: string,
  path: string,
  status: number,
  message: string,
): JsonObject {
  const sessionID = /^\/session\/([^/]+)/.exec(path)?.[1];
  if (status === 400) return badRequest(method, path, message);
  if (status === 404) return notFound(path, message);
  if (status === 409 && sessionID) return { _tag: 'SessionBusyError', sessionID, message };
  if (status === 403 && path.startsWith('/pty/'))
    return method === 'GET' ? { _tag: 'Forbidden' } : { _tag: 'PtyForbiddenError', message };
  if (status === 500 && /\/share$|^\/experimental\/console/.test(path))
    return { _tag: 'InternalServerError' };
  return { name: 'UnknownError', data: { message } };
}
