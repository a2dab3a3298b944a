// Tests on a request's head, by which the APIs decide whether its body is worth waiting for.
import { limits } from '../../model/limits.js';
import type { Subject } from '../../rules/matcher.js';
import { contentLength, headerValue, isJsonType } from '../../wire/headers.js';

export function isPostTo({ method, path = '' }: Subject, pattern: RegExp): boolean {
  return method === 'POST' && pattern.test(path);
}

/** A file upload can be large, and none of the APIs is recognised by one. */
export function isUpload({ headers }: Subject): boolean {
  return /^multipart\/|octet-stream|grpc|proto/i.test(headerValue(headers, 'content-type') ?? '');
}

/**
 * JSON-RPC and GraphQL can be served at any path, so we look into every small JSON body. A body
 * that is large, has no stated length or waits for `100 Continue` is left to stream.
 */
export function isSmallJsonPost({ method, headers }: Subject): boolean {
  return (
    method === 'POST' &&
    isJsonType(headerValue(headers, 'content-type')) &&
    (contentLength(headers) ?? Infinity) <= limits.largeBodyBytes &&
    headerValue(headers, 'expect') === undefined
  );
}
