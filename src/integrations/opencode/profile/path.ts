import { percentDecode } from '../../../wire/http.js';

/**
 * A path as OpenCode's router reads it: it ends at `;` or `#`, empty segments count for nothing, and
 * each segment is decoded once. The router ignores case too, but an ID keeps its own.
 */
export function segmentsOf(path: string): string[] {
  const [routed = ''] = path.split(/[;#]/, 1);
  return routed.split('/').filter(Boolean).map(percentDecode);
}

/** Segments as a key for a table of routes. A slash inside a segment divides nothing. */
export function routeOf(segments: string[]): string {
  return `/${segments.map((segment) => segment.toLowerCase().replaceAll('/', '%2f')).join('/')}`;
}
