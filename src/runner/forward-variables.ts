// The environment that sends a command's traffic through the port of `--forward`.
import type { Recorder } from './driver.js';

/** Programs disagree on the case of these names, so each is set in both. */
const PROXY = ['http_proxy', 'https_proxy', 'npm_config_proxy', 'npm_config_https_proxy'];
const NO_PROXY = ['no_proxy', 'npm_config_noproxy'];
const NPM_TRUST = ['npm_config_cafile'];

const TRUST = [
  // OpenSSL, and so Python's urllib. httpx and Go read it too.
  'SSL_CERT_FILE',
  'CURL_CA_BUNDLE',
  'GIT_SSL_CAINFO',
  'NODE_EXTRA_CA_CERTS',
  'PIP_CERT',
  'REQUESTS_CA_BUNDLE',
];

const inBothCases = (names: string[]): string[] =>
  names.flatMap((name) => [name, name.toUpperCase()]);
const allSetTo = (value: string, names: string[]): Record<string, string> =>
  Object.fromEntries(names.map((name) => [name, value]));

/** Empty if the proxy has no forward port. */
export function forwardVariables({ forward, ca }: Recorder): Record<string, string> {
  if (forward === undefined || ca === undefined) return {};
  return {
    ...allSetTo(forward, inBothCases(PROXY)),
    ...allSetTo('', inBothCases(NO_PROXY)),
    ...allSetTo(ca, [...TRUST, ...inBothCases(NPM_TRUST)]),
    NODE_USE_ENV_PROXY: '1',
  };
}
