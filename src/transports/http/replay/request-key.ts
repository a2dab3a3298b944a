import type { RecordOf } from '../../../model/records.js';
import { DIRECTORY_PARAMETER, namedDirectory } from '../../../profiles/opencode/directory.js';
import { routeOf } from '../../../profiles/opencode/routes.js';
import { isCredentialParameter, REDACTED } from '../../../privacy/names.js';
import { percentDecode, splitTarget, type WireRequest } from '../../../wire/http.js';

/** Method, path and query in one spelling, with no credential, and the directory however it was named. */
function keyOf(method: string, target: string, directory: string | undefined): string {
  const { path, query } = splitTarget(target);
  const parameters = new URLSearchParams(query);
  parameters.delete(DIRECTORY_PARAMETER);
  if (directory !== undefined) parameters.set(DIRECTORY_PARAMETER, directory);
  parameters.sort();
  const pairs = [...parameters]
    .filter(([key]) => !isCredentialParameter(key))
    .map(([key, value]) => `${key}=${value.replaceAll('&', '%26')}`);
  return `${method} ${percentDecode(path)}${pairs.length > 0 ? `?${pairs.join('&')}` : ''}`;
}

export function describeRequest({ method, url, directory, session }: RecordOf<'request'>): string {
  return keyOf(method, url, session ? undefined : directory);
}

export function describeLiveRequest({ method, target, headers }: WireRequest): string {
  const { path, query } = splitTarget(target);
  // A session's requests run where the session lives, whatever directory they name.
  const named = routeOf(method, path).session ? undefined : namedDirectory(query, headers);
  return keyOf(method, target, named?.directory);
}

/** Whether a live key fits a recorded one in which a credential was redacted. */
export function fitsRedacted(recorded: string, live: string): boolean {
  const [first = '', ...rest] = recorded.split(REDACTED);
  const last = rest.pop();
  if (last === undefined || !live.startsWith(first) || !live.endsWith(last)) return false;
  let at = first.length;
  for (const part of rest) {
    at = live.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return at <= live.length - last.length;
}
