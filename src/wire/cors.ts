import { headerPairs, headerValue, type RawHeaders } from './headers.js';

/** A browser's question whether it may send the request that follows. */
export function isPreflight(method: string, headers: RawHeaders): boolean {
  return (
    method === 'OPTIONS' && headerValue(headers, 'access-control-request-method') !== undefined
  );
}

/** Lets the page that asked read a reply of the proxy's own. Headers that the reply has stand. */
export function readableByPage(reply: RawHeaders, request: RawHeaders): RawHeaders {
  const origin = headerValue(request, 'origin');
  if (origin === undefined) return reply;
  const names = headerPairs(reply).map(([name]) => name);
  const missing = Object.entries({
    'access-control-allow-origin': origin,
    'access-control-allow-credentials': 'true',
    'access-control-expose-headers': [...names, 'x-harness'].join(', '),
    vary: 'Origin',
  }).filter(([name]) => headerValue(reply, name) === undefined);
  return [...reply, ...missing.flat()];
}
