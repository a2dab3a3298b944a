import { headerPairs, headerValue, type RawHeaders } from './headers.js';

/** Whether this is a CORS preflight, in which a browser asks permission for its next request. */
export function isPreflight(method: string, headers: RawHeaders): boolean {
  return (
    method === 'OPTIONS' && headerValue(headers, 'access-control-request-method') !== undefined
  );
}

/**
 * Adds the CORS headers that let a web page read a reply made by the proxy. Existing headers are
 * kept.
 */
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
