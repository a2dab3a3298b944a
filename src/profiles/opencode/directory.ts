import { normaliseDirectory } from '../../model/directory.js';
import { headerValue, type RawHeaders } from '../../wire/headers.js';
import { percentDecode } from '../../wire/http.js';

export const DIRECTORY_PARAMETER = 'location[directory]';
export const DIRECTORY_HEADER = 'x-opencode-directory';

export interface NamedDirectory {
  directory: string;
  attribution: 'query' | 'header';
}

export function namedDirectory(query: string, headers: RawHeaders): NamedDirectory | undefined {
  const inQuery =
    query.includes('directory') && new URLSearchParams(query).get(DIRECTORY_PARAMETER);
  if (inQuery) return { directory: normaliseDirectory(inQuery), attribution: 'query' };
  const inHeader = headerValue(headers, DIRECTORY_HEADER);
  if (!inHeader) return undefined;
  return { directory: normaliseDirectory(percentDecode(inHeader)), attribution: 'header' };
}
