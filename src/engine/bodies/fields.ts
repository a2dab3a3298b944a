import type { StoredBody } from '../../model/records.js';
import { learnBody, storeBody } from '../../redaction/bodies.js';
import type { SecretScope } from '../../redaction/policy.js';
import type { Secrets } from '../../redaction/secrets.js';
import type { Content } from '../../wire/content.js';

/** The redacted fields that a line gets for a body. A body that is not stored is still searched for secrets. */
export function bodyFields(
  content: Content,
  contentType: string | undefined,
  scope: SecretScope,
  { secrets, storesBodies }: { secrets: Secrets; storesBodies: boolean },
): StoredBody {
  if (storesBodies) return storeBody(content, contentType, scope, secrets);
  learnBody(content, scope, secrets, contentType);
  return { uninspected: content.uninspected };
}
