import { NEEDLE_WIDTH } from '../redaction/needles.js';
import type { PrivacyPolicy } from '../redaction/policy.js';
import { Secrets } from '../redaction/secrets.js';
import { refuse } from '../rules/document.js';
import { percentDecode } from '../wire/http.js';
import type { ServiceInput, ServiceOptions } from './options.js';

/**
 * The secrets that the options reveal. It accepts unchecked options, so that an error about them can be
 * scrubbed.
 */
export function givenSecrets(
  {
    secrets: values = [],
    secretEnv = [],
    upstream = '',
    token,
  }: Pick<ServiceInput, 'secrets' | 'secretEnv' | 'upstream' | 'token'>,
  policy?: PrivacyPolicy,
): Secrets {
  const secrets = new Secrets(policy);
  const password = URL.canParse(upstream) && percentDecode(new URL(upstream).password);
  for (const value of [...values, ...secretEnv.map((name) => process.env[name]), password, token])
    if (value) secrets.remember(value, 'given');
  return secrets;
}

export function checkGivenSecrets(
  { secretEnv, upstream }: ServiceOptions,
  warn: (message: string) => void,
): void {
  for (const name of secretEnv) {
    const value = process.env[name];
    // The user may have passed the secret itself instead of its name, so do not echo that.
    const shown = /^[A-Z_][A-Z\d_]*$/.test(name) ? name : 'a named variable';
    if (!value) refuse([`--secret-env: ${shown} is not set`]);
    if (value.length < NEEDLE_WIDTH)
      warn(`${shown} has under ${NEEDLE_WIDTH} characters, so it cannot be scrubbed`);
  }
  const { username, password, search } = new URL(upstream);
  if (username || password || search) {
    warn("the upstream URL's user, password and query are not sent; the client must send its own");
  }
}
