// Redaction keeps credentials out of everything that the proxy writes. It works on copies, and
// never changes the traffic. A credential is found in three ways:
//
// 1. By its position. A name says what its value is: `Authorization`, `"apiKey": …`, `?token=…`,
//    `password=…`. names.ts holds the names, and a profile can add its own (policy.ts).
// 2. By memory. A value that was found by its position is remembered (secrets.ts), and is then
//    scrubbed from all later text, where nothing names it.
// 3. By its shape. Tokens such as `ghp_…` and JWTs are recognised anywhere (token-shapes.ts). This
//    step comes last, so that a token in a known position is also remembered.
//
// Take the body `{"log": "curl -u me:hunter2-x9 host", "note": "tried hunter2-x9"}`.
//
// - bodies.ts scans the raw text once (name-search.ts). Most bodies hold no relevant name, and
//   are stored as they came. This one has `curl`.
// - json-walker.ts visits each field and judges it by its name. decoders.ts hands it YAML, forms
//   and multipart bodies in the same way. `log` is an ordinary name, so its string is read as text.
// - text-reader.ts looks in the string for JSON, configuration files, URLs, assignments and
//   commands. commands.ts finds the password after curl's `-u`.
// - hiding.ts replaces the password and remembers it, so it is scrubbed from `note` too.
//
// The functions below redact one value. headers.ts, bodies.ts and entries.ts use them to redact
// the headers, a body and a whole capture line.
import { percentDecode, splitTarget } from '../wire/http.js';
import { REDACTED } from './names.js';
import { PLAIN, type SecretScope } from './policy.js';
import type { Secrets } from './secrets.js';
import { hideTokens, hideTokensInJson } from './token-shapes.js';
import { maskParameter } from './urls.js';
import { inTwoPasses, JsonWalker } from './json-walker.js';

/** Remembers the credentials in a value that will not be stored. */
export function learnJson(value: unknown, scope: SecretScope, secrets: Secrets): void {
  new JsonWalker(scope, secrets, false).value(value);
}

/** Never changes `value`, and returns that same value if it holds nothing to redact. */
export function redactJson(value: unknown, scope: SecretScope, secrets: Secrets): unknown {
  return hideTokensInJson(inTwoPasses(scope, secrets, (walker) => walker.value(value)));
}

export function redactText(text: string, secrets: Secrets, scope = PLAIN): string {
  return hideTokens(inTwoPasses(scope, secrets, (walker) => walker.text(text)));
}

/** Redacts a query string or a form body, and leaves the encoding of everything else as it is. */
export function redactQuery(query: string, secrets: Secrets, scope = PLAIN): string {
  const walker = new JsonWalker(scope, secrets, false);
  const masked = query.split('&').map((pair) => {
    const equals = pair.indexOf('=');
    if (equals < 0) return walker.text(pair);
    const key = pair.slice(0, equals);
    const value = maskParameter(key, pair.slice(equals + 1), secrets);
    if (value === REDACTED) return `${key}=${value}`;
    // The value can be a URL or JSON that holds a credential, and the name a path such as `env[A]`.
    const decoded = percentDecode(value.replaceAll('+', ' '));
    const inner = hideTokens(walker.path(percentDecode(key), decoded));
    return `${key}=${inner === decoded ? value : encodeURIComponent(inner)}`;
  });
  const namesDirectory = (pair: string): boolean =>
    secrets.policy.directoryNames?.includes(percentDecode(pair.split('=', 1)[0] ?? '')) ?? false;
  return masked
    .map((pair) => (namesDirectory(pair) ? hideTokens(pair) : secrets.scrub(pair)))
    .join('&');
}

/** Redacts a request's path and query. `labelled` means that the profile knows the route. */
export function redactTarget(target: string, secrets: Secrets, labelled = false): string {
  const { path, query } = splitTarget(target);
  const shownQuery = path === target ? '' : `?${redactQuery(query, secrets)}`;
  const isKept = labelled && secrets.policy.keepsLabelledPaths;
  return (isKept ? hideTokens(path) : redactText(path, secrets)) + shownQuery;
}
