import { posix, win32 } from 'node:path';
import { normaliseDirectory } from '../../../model/directory.js';
import { headerValue, type RawHeaders } from '../../../wire/headers.js';
import { percentDecode } from '../../../wire/http.js';

export const DIRECTORY_PARAMETER = 'location[directory]';
export const V1_DIRECTORY_PARAMETER = 'directory';
export const DIRECTORY_HEADER = 'x-opencode-directory';

export interface NamedDirectory {
  directory: string;
  attribution: 'query' | 'header';
}

/**
 * The directory that a session moves to. It is undefined if the target is relative to the server's
 * home, or to a current directory that we do not know.
 */
export function destinationOf(
  to: string | undefined,
  from: string | undefined,
): string | undefined {
  const target = to?.trim();
  if (!target || /^~([/\\]|$)/.test(target)) return undefined;
  if (win32.isAbsolute(target)) return target;
  return from && (from.startsWith('/') ? posix : win32).join(from, target);
}

export function namedDirectory(
  query: string,
  headers: RawHeaders,
  parameter = DIRECTORY_PARAMETER,
): NamedDirectory | undefined {
  const inQuery = query && new URLSearchParams(query.split('#', 1)[0]).get(parameter);
  if (inQuery) return { directory: normaliseDirectory(inQuery), attribution: 'query' };
  const inHeader = headerValue(headers, DIRECTORY_HEADER);
  if (!inHeader) return undefined;
  return { directory: normaliseDirectory(percentDecode(inHeader)), attribution: 'header' };
}
