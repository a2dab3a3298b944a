import { digText, isList, isObject, type JsonObject } from '../model/json.js';
import { learnHeader } from './headers.js';
import { isHarmlessHeader, isIdentity, REDACTED } from './names.js';
import type { SecretScope } from './policy.js';
import type { Secrets } from './secrets.js';
import { maskMarked, maskParameter, redactText } from './text.js';

interface Walk {
  secrets: Secrets;
  scope: SecretScope;
  text(text: string, secrets: Secrets): string;
}

/** Maps an object's values, and gives the same object back if none changed. */
export function mapValues(
  object: JsonObject,
  map: (value: unknown, key: string) => unknown,
): JsonObject {
  let result = object;
  for (const key of Object.keys(object)) {
    const mapped = map(object[key], key);
    if (mapped === object[key]) continue;
    if (result === object) result = { ...object };
    result[key] = mapped;
  }
  return result;
}

/** Blanks every text and number and keeps the shape, so a client's schema still accepts it. */
function blank(value: unknown, learn?: (secret: string) => void): unknown {
  if (typeof value === 'string' || typeof value === 'number') learn?.(String(value));
  if (typeof value === 'string') return value === '' ? value : REDACTED;
  if (typeof value === 'number') return 0;
  if (isList(value)) return value.map((item) => blank(item, learn));
  if (!isObject(value)) return value;
  return mapValues(value, (child, key) => (isIdentity(key) ? child : blank(child, learn)));
}

function blankEnvironment(value: unknown): unknown {
  return isObject(value) ? mapValues(value, (child) => blank(child)) : blank(value);
}

function walkHeader(name: string, value: unknown, walk: Walk): unknown {
  if (walk.scope.holdsSettings && !isHarmlessHeader(name) && !walk.secrets.names.isPublic(name)) {
    return blank(value, (secret) => walk.secrets.rememberCredential(secret, 'lasting'));
  }
  if (!walk.secrets.names.isCredentialHeader(name)) return walkValue(value, name, walk);
  return blank(value, (secret) => learnHeader(name, secret, walk.secrets));
}

function walkQuery(key: string, value: unknown, walk: Walk): unknown {
  if (typeof value !== 'string') return walkField(key, value, 'query', walk);
  return walk.text(maskParameter(key, value, walk.secrets), walk.secrets);
}

/** A stored credential is `{value: {key | access | refresh}}`, wherever it turns up. */
function isStoredCredential(parent: string, field: string): boolean {
  return parent === 'value' && (field === 'key' || field === 'access' || field === 'refresh');
}

function walkField(key: string, value: unknown, parent: string, walk: Walk): unknown {
  const { scope, secrets } = walk;
  const kind = secrets.names.fieldKind(key);
  const isText = typeof value === 'string';
  if (kind === 'credential' || scope.fields.has(key) || isStoredCredential(parent, key)) {
    return blank(value, (secret) => secrets.rememberCredential(secret, 'lasting'));
  }
  if (kind === 'identity' && isText) return value;
  if (typeof value === 'object' && value !== null) {
    if (kind === 'environment' || (scope.holdsSettings && key === 'variables')) {
      return blankEnvironment(value);
    }
    if (isObject(value) && (key === 'headers' || key === 'query')) {
      const walkEntry = key === 'headers' ? walkHeader : walkQuery;
      return mapValues(value, (child, name) => walkEntry(name, child, walk));
    }
  }
  return walkValue(value, key, walk);
}

function walkValue(value: unknown, parent: string, walk: Walk): unknown {
  if (typeof value === 'string') return walk.text(value, walk.secrets);
  if (isList(value)) {
    const items = value.map((item) => walkValue(item, parent, walk));
    return items.some((item, at) => item !== value[at]) ? items : value;
  }
  if (!isObject(value)) return value;
  // Headers also travel as lists of {name, value}.
  const name = 'value' in value ? digText(value, 'name') : undefined;
  const walked = mapValues(value, (child, key) =>
    key === 'value' && name !== undefined && walk.secrets.names.isCredentialHeader(name)
      ? walkHeader(name, child, walk)
      : walkField(key, child, parent, walk),
  );
  if (Object.keys(walked).every((key) => walk.secrets.scrub(key) === key)) return walked;
  const scrubKey = (key: string): string =>
    walk.secrets.names.fieldKind(key) === 'ordinary' ? walk.secrets.scrub(key) : key;
  return Object.fromEntries(Object.entries(walked).map(([key, child]) => [scrubKey(key), child]));
}

export function learnJson(value: unknown, scope: SecretScope, secrets: Secrets): void {
  walkValue(value, '', { secrets, scope, text: maskMarked });
}

/** Never changes `value`, and returns that same value if it holds nothing to redact. */
export function redactJson(value: unknown, scope: SecretScope, secrets: Secrets): unknown {
  const walk = { secrets, scope, text: redactText };
  const known = secrets.learned;
  const redacted = walkValue(value, '', walk);
  // A secret can be quoted earlier in a document than the field that marks it.
  return secrets.learned === known ? redacted : walkValue(value, '', walk);
}
