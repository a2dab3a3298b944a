import { contentLength, headerTokens, headerValue, type RawHeaders } from '../../wire/headers.js';

export function hasBody(headers: RawHeaders): boolean {
  return (
    (contentLength(headers) ?? 0) > 0 || headerValue(headers, 'transfer-encoding') !== undefined
  );
}

export function expectsContinue(headers: RawHeaders): boolean {
  return headerTokens(headers, 'expect').includes('100-continue');
}
