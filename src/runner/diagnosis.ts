// Words for the mistakes that people make when they first put a client behind the proxy.
import { stripVTControlCharacters } from 'node:util';
import type { SideRunner } from './side-runner.js';

const QUOTED_LINES = 15;
const QUOTED_LINE_LENGTH = 300;

const FORWARD_ADVICE = [
  'With --forward it must obey HTTP_PROXY and HTTPS_PROXY, and trust the certificate in SSL_CERT_FILE.',
  'A warning above tells if it rejected the certificate, or asked for a server that is not an upstream.',
  "If there is none, it probably ignores those variables. Java does, and so does Node's fetch before 22.21.",
  'Go ignores them for localhost and loopback addresses.',
].join('\n');

/** Says how a client that sent nothing should find the proxy. */
export function howToReachProxy({ options, proxy }: SideRunner): string {
  if (proxy?.forward) return FORWARD_ADVICE;
  const names = Object.keys(proxy?.upstreams ?? {});
  if (names.length > 0)
    return `It must read its servers' addresses from the environment: ${names.join(', ')}.`;
  return [
    "It must read its server's address from the environment variable FAULTLINE_PROXY_URL.",
    'If it reads another, such as OPENAI_BASE_URL, give --upstream OPENAI_BASE_URL=URL.',
    'If it can only be redirected with HTTP_PROXY or HTTPS_PROXY, give --forward.',
    ...(options.argv ? ['It must start a server on stdio as: faultline stdio -- SERVER'] : []),
  ].join('\n');
}

/** The end of a client's stderr, redacted and indented. It is empty if the client printed nothing. */
export function quoteLog({ proxy }: SideRunner, log = ''): string {
  if (!proxy || log.trim() === '') return '';
  const lines = proxy.scrub(stripVTControlCharacters(log)).trim().split(/\r?\n/);
  const shown = lines.slice(-QUOTED_LINES).map((line) => `  ${line.slice(0, QUOTED_LINE_LENGTH)}`);
  return ['The client printed on stderr:', ...shown].join('\n');
}
