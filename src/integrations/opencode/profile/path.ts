import { percentDecode } from '../../../wire/http.js';

/**
 * Splits a path as OpenCode's router does: the path ends at `;` or `#`, empty segments are dropped,
 * and each segment is decoded once. The router also ignores case, but the segments keep theirs here
 * because IDs are case-sensitive.
 */
export function segmentsOf(path: string): string[] {
  const [routed = ''] = path.split(/[;#]/, 1);
  return routed.split('/').filter(Boolean).map(percentDecode);
}

/**
 * Joins segments into a key for the route tables. A slash inside a segment stays escaped, so that
 * it does not read as a separator.
 */
export function routeOf(segments: string[]): string {
  return `/${segments.map((segment) => segment.toLowerCase().replaceAll('/', '%2f')).join('/')}`;
}
