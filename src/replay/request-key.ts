import type { Secrets } from '../redaction/secrets.js';
import { splitTarget, type WireRequest } from '../wire/http.js';
import { plainPairs, plainPath } from './url-text.js';

export type KeyedRequest = WireRequest['place'] & { method: string; url: string };

/**
 * The key that a request is matched by: its method, normalised path and sorted query, without
 * credentials. The directory is written as a parameter, whether it came in the query or in a
 * header.
 */
export function describeRequest(
  request: KeyedRequest,
  { policy, names }: Secrets,
  ignored: string[],
): string {
  const { method, url, session, directory, attribution } = request;
  const { path, query } = splitTarget(url);
  const parameters = new URLSearchParams(plainPairs(query));
  const { directoryNames = [] } = policy;
  for (const name of directoryNames) parameters.delete(name);
  // A request in a session runs in that session's directory, whichever directory it names.
  const isNamed = !session && (attribution === 'query' || attribution === 'header');
  const isIgnored = directoryNames.some((name) => ignored.includes(name));
  if (isNamed && directory && !isIgnored)
    parameters.set(
      directoryNames[0] ?? 'directory',
      directory.replace(/[%&]/g, encodeURIComponent),
    );
  for (const name of ignored) parameters.delete(name);
  parameters.sort();
  const pairs = [...parameters]
    .filter(([key]) => !names.isCredentialParameter(key))
    .map(([key, value]) => `${key}=${value}`);
  return `${method} ${plainPath(path)}${pairs.length > 0 ? `?${pairs.join('&')}` : ''}`;
}
