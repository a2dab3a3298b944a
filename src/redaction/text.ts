import { percentDecode, splitTarget } from '../wire/http.js';
import { REDACTED } from './names.js';
import { PLAIN } from './policy.js';
import type { Secrets } from './secrets.js';
import { maskParameter } from './urls.js';
import { redacting, Walk } from './walk.js';

export function redactText(text: string, secrets: Secrets, scope = PLAIN): string {
  return redacting(scope, secrets, (walk) => walk.text(text));
}

/** Redacts a query string or a form body, keeping the spelling of all else. */
export function redactQuery(query: string, secrets: Secrets, scope = PLAIN): string {
  const walk = new Walk(scope, secrets, false);
  const masked = query.split('&').map((pair) => {
    const mark = pair.indexOf('=');
    if (mark < 0) return walk.text(pair);
    const key = pair.slice(0, mark);
    const value = maskParameter(key, pair.slice(mark + 1), secrets);
    if (value === REDACTED) return `${key}=${value}`;
    // A value can be a URL or JSON with a credential of its own, and its name can spell out a path.
    const decoded = percentDecode(value.replaceAll('+', ' '));
    const inner = walk.path(percentDecode(key), decoded);
    return `${key}=${inner === decoded ? value : encodeURIComponent(inner)}`;
  });
  const namesDirectory = (pair: string): boolean =>
    secrets.policy.directoryNames?.includes(percentDecode(pair.split('=', 1)[0] ?? '')) ?? false;
  return masked.map((pair) => (namesDirectory(pair) ? pair : secrets.scrub(pair))).join('&');
}

export function redactTarget(target: string, secrets: Secrets, labelled = false): string {
  const { path, query } = splitTarget(target);
  const shownQuery = path === target ? '' : `?${redactQuery(query, secrets)}`;
  const isKept = labelled && secrets.policy.keepsLabelledPaths;
  return (isKept ? path : redactText(path, secrets)) + shownQuery;
}
