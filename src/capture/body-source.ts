import { parseTree } from 'jsonc-parser';
import { isObject } from '../model/json.js';

/** The escapes that the journal itself puts in a line. */
const JOURNAL_ESCAPE = /\\(?:u(007f|00[89][\da-f]|202[89])|.)/gi;

/** The JSON body of a capture's line, as its sender wrote it. */
export function bodySource(
  line: string,
  { body, bytes }: { body?: unknown; bytes?: number },
): string {
  const plain = JSON.stringify(body);
  const isComposite = isObject(body) || Array.isArray(body);
  if (isComposite && line.endsWith(`,"body":${plain}}`)) return plain;
  const member = parseTree(line)?.children?.findLast(
    ({ children }) => children?.[0]?.value === 'body',
  );
  const node = member?.children?.[1];
  if (!node) return plain;
  const source = line.slice(node.offset, node.offset + node.length);
  if (Buffer.byteLength(source) === bytes) return source;
  return source.replace(JOURNAL_ESCAPE, (escape, code?: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : escape,
  );
}
