import { NEEDLE_WIDTH } from '../redaction/needles.js';
import type { PrivacyPolicy } from '../redaction/policy.js';
import { Secrets } from '../redaction/secrets.js';
import { refuse } from '../rules/document.js';
import { percentDecode } from '../wire/http.js';
import { settingsOf, type ServiceInput } from './options.js';

function upstreamUrls({
  upstream,
  upstreams = {},
}: Pick<ServiceInput, 'upstream' | 'upstreams'>): URL[] {
  const urls = [upstream, ...Object.values(upstreams).map((each) => settingsOf(each).url)];
  return urls.flatMap((url) => (url && URL.canParse(url) ? new URL(url) : []));
}

/**
 * The secrets that the options reveal. It accepts unchecked options, so that an error about them can be
 * scrubbed.
 */
export function givenSecrets(
  {
    secrets: values = [],
    secretEnv = [],
    token,
    ...options
  }: Pick<ServiceInput, 'secrets' | 'secretEnv' | 'upstream' | 'upstreams' | 'token'>,
  policy?: PrivacyPolicy,
): Secrets {
  const secrets = new Secrets(policy);
  const passwords = upstreamUrls(options).map(({ password }) => percentDecode(password));
  for (const value of [
    ...values,
    ...secretEnv.map((name) => process.env[name]),
    ...passwords,
    token,
  ])
    if (value) secrets.remember(value, 'given');
  return secrets;
}

export function checkGivenSecrets(
  options: Pick<ServiceInput, 'secretEnv' | 'upstream' | 'upstreams'>,
  warn: (message: string) => void,
): void {
  for (const name of options.secretEnv ?? []) {
    const value = process.env[name];
    // The user may have passed the secret itself instead of its name, so do not echo that.
    const shown = /^[A-Z_][A-Z\d_]*$/.test(name) ? name : 'a named variable';
    if (!value) refuse([`--secret-env: ${shown} is not set`]);
    if (value.length < NEEDLE_WIDTH)
      warn(`${shown} has under ${NEEDLE_WIDTH} characters, so it cannot be scrubbed`);
  }
  if (
    upstreamUrls(options).some(({ username, password, search }) => username || password || search)
  ) {
    warn("the upstream URL's user, password and query are not sent; the client must send its own");
  }
}
