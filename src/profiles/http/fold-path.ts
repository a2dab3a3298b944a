import { REDACTED } from '../../redaction/names.js';

/** A segment that ends in an action, as in Google's `models/gemini-2.5-pro:generateContent`. */
const WITH_ACTION = /^(.+)(:[a-z][A-Za-z]{2,39})$/;

/** True for numbers, UUIDs, hashes and prefixed IDs such as `ch_1`, but not for `v2` or `oauth2`. */
function looksLikeId(segment: string): boolean {
  if (segment.includes(REDACTED) || segment.includes('*')) return true;
  if (!/\d/.test(segment)) return /^[a-z]+_\w{16,}$/i.test(segment);
  return segment.length >= 10 || /^\d|[-_.:].*\d|^[\da-f]{6,}$|^(?!v)[a-z]\d+$/i.test(segment);
}

function foldSegment(segment: string): string {
  if (!looksLikeId(segment)) return segment;
  const action = WITH_ACTION.exec(segment)?.[2] ?? '';
  return `*${action}`;
}

/** Replaces each ID in a path with `*`, so that `/users/1` and `/users/2` are one step. */
export function foldPath(path: string): string {
  return path.replace(/[^/]+/g, foldSegment);
}
