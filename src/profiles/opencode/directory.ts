import { normaliseDirectory } from '../../model/directory.js';
import { headerValue, type RawHeaders } from '../../wire/headers.js';
import { percentDecode } from '../../wire/http.js';

export const DIRECTORY_PARAMETER = 'location[directory]';
export const V1_DIRECTORY_PARAMETER = 'directory';
export const DIRECTORY_HEADER = 'x-opencode-directory';

export interface NamedDirectory {
  directory: string;
  attribution: 'query' | 'header';
}

export function namedDirectory(
  query: string,
  headers: RawHeaders,
  parameter = DIRECTORY_PARAMETER,
): NamedDirectory | undefined {
  const inQuery = query.includes('directory') && new URLSearchParams(query).get(parameter);
  if (inQuery) return { directory: normaliseDirectory(inQuery), attribution: 'query' };
  const inHeader = headerValue(headers, DIRECTORY_HEADER);
  if (!inHeader) return undefined;
  return { directory: normaliseDirectory(percentDecode(inHeader)), attribution: 'header' };
}
