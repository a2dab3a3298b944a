import type { JsonObject } from '../../../../model/json.js';

/** Resources with a "not found" error of their own: its tag, and the field that names the resource. */
const MISSING: [path: RegExp, tag: string, field: string][] = [
  [/^\/mcp\/([^/]+)/, 'McpServerNotFoundError', 'name'],
  [/^\/pty\/([^/]+)(\/connect-token)?$/, 'PtyNotFoundError', 'ptyID'],
  [/^\/project\/([^/]+)/, 'ProjectNotFoundError', 'projectID'],
  [/^\/question\/([^/]+)/, 'QuestionNotFoundError', 'requestID'],
  [/^\/permission\/([^/]+)/, 'PermissionNotFoundError', 'requestID'],
];

/** A 400 is `BadRequest` for a read and `InvalidRequestError` for a write, except on these. */
const READS_LIKE_WRITES =
  /^\/(session\/[^/]+(\/(children|todo|message.*))?|experimental\/(tool.*|worktree))$/;
const WRITES_LIKE_READS =
  /\/(dispose|share|(dis)?connect|connect-token|git\/init|generate-name|sync\/start|sync-list)$|^\/tui\/(open|submit|clear|show|control)/;
const DELETES_LIKE_READS = /^\/(mcp|pty)\//;

function badRequest(method: string, path: string, message: string): JsonObject {
  const isLikeRead =
    method === 'GET'
      ? !READS_LIKE_WRITES.test(path)
      : WRITES_LIKE_READS.test(path) || (method === 'DELETE' && DELETES_LIKE_READS.test(path));
  return isLikeRead
    ? { name: 'BadRequest', data: { message } }
    : { _tag: 'InvalidRequestError', message };
}

function notFound(path: string, message: string): JsonObject {
  for (const [pattern, _tag, field] of MISSING) {
    const id = pattern.exec(path)?.[1];
    if (id) return { _tag, [field]: id, message };
  }
  return { name: 'NotFoundError', data: { message } };
}

/** The error that 1.x's OpenAPI declares for this request and status, or else the one it sends undeclared. */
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
