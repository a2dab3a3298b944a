import { REDACTED } from '../../../privacy/names.js';
import type { Secrets } from '../../../privacy/secrets.js';
import { percentDecode, splitTarget, type WireRequest } from '../../../wire/http.js';

export type Keyed = WireRequest['place'] & { method: string; url: string };

/** Method, path and query in one spelling, with no credential, and the directory however it was named. */
export function describeRequest(
  request: Keyed,
  { policy, names }: Secrets,
  ignored: string[],
): string {
  const { method, url, session, directory, attribution } = request;
  const { path, query } = splitTarget(url);
  const parameters = new URLSearchParams(query);
  const { directoryNames = [] } = policy;
  for (const name of directoryNames) parameters.delete(name);
  // A session's requests run where the session lives, whatever directory they name.
  const isNamed = !session && (attribution === 'query' || attribution === 'header');
  const isIgnored = directoryNames.some((name) => ignored.includes(name));
  if (isNamed && directory && !isIgnored)
    parameters.set(directoryNames[0] ?? 'directory', directory);
  for (const name of ignored) parameters.delete(name);
  parameters.sort();
  const pairs = [...parameters]
    .filter(([key]) => !names.isCredentialParameter(key))
    .map(([key, value]) => `${key}=${value.replaceAll('&', '%26')}`);
  return `${method} ${percentDecode(path)}${pairs.length > 0 ? `?${pairs.join('&')}` : ''}`;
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
