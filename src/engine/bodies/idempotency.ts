import { createHash } from 'node:crypto';
import { isObject } from '../../model/json.js';
import type { Subject } from '../../rules/matcher.js';
import { headerPairs } from '../../wire/headers.js';

const KEY_NAME = /^(x-)?idempotency[-_]?(key|token|id)$/i;

/**
 * A short hash of the idempotency key in a request's headers, query or top-level fields. It shows which
 * requests are retries of each other without storing the body or revealing the key.
 */
export function idempotencyKeyOf(
  { headers, query }: Pick<Subject, 'headers' | 'query'>,
  body: unknown,
): string | undefined {
  const fields = isObject(body)
    ? Object.entries(isObject(body['params']) ? body['params'] : body)
    : [];
  const named = [...headerPairs(headers), ...new URLSearchParams(query), ...fields];
  const [, key] = named.find(([name]) => KEY_NAME.test(name)) ?? [];
  if (key === undefined || key === null || key === '') return undefined;
  return createHash('sha256').update(JSON.stringify(key)).digest('hex').slice(0, 12);
}
