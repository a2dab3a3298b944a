import type { SecretScope } from './policy.js';
import type { Secrets } from './secrets.js';
import { redacting, Walk } from './walk.js';

export function learnJson(value: unknown, scope: SecretScope, secrets: Secrets): void {
  new Walk(scope, secrets, false).value(value);
}

/** Never changes `value`, and returns that same value if it holds nothing to redact. */
export function redactJson(value: unknown, scope: SecretScope, secrets: Secrets): unknown {
  return redacting(scope, secrets, (walk) => walk.value(value));
}
