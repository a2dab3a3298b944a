// Words for the mistakes that people make when they first put a client behind the proxy.
import { stripVTControlCharacters } from 'node:util';
import type { SideRunner } from './side-runner.js';

const QUOTED_LINES = 15;
const QUOTED_LINE_LENGTH = 300;

/** Says how a client that sent nothing should find the proxy. */
export function howToReachProxy({ options, proxy }: SideRunner): string {
  const names = Object.keys(proxy?.upstreams ?? {});
  if (names.length > 0)
    return `It must read its servers' addresses from the environment: ${names.join(', ')}.`;
  return [
    "It must read its server's address from the environment variable FAULTLINE_PROXY_URL.",
    'If it reads another, such as OPENAI_BASE_URL, give --upstream OPENAI_BASE_URL=URL.',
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
