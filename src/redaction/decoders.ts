// One decoder for each kind of body. Each keeps the spelling of whatever it does not redact.
import { isUtf8 } from 'node:buffer';
import { parseMultipart } from '@remix-run/multipart-parser';
import { isMap, isScalar, isSeq, parseAllDocuments } from 'yaml';
import { dig, isList, isTooDeep } from '../model/json.js';
import { limits } from '../model/limits.js';
import { utf16Order } from '../model/text.js';
import { decodeContent } from '../wire/content.js';
import { applyEdits, type Edit } from '../wire/text-edits.js';
import { hasMark } from './marks.js';
import { WARY, type SecretScope } from './policy.js';
import type { Secrets } from './secrets.js';
import { redactQuery, redactText } from './text.js';
import { redacting } from './walk.js';

const BOUNDARY = /^multipart\/.*?;\s*boundary=(?:"([^"]+)"|([^\s;]+))/i;
const YAML = /^[\w-]+\/(?:[\w.-]+[+-])?ya?ml\b/i;
/** How many parts or archives may lie inside one another. */
const NESTING = 3;

type MediaType = string | undefined;

export const isForm = (type: MediaType): boolean =>
  /^application\/x-www-form-urlencoded/i.test(type ?? '');

/** Text that is too long or is not YAML comes back as it is. */
function maskYaml(text: string, scope: SecretScope, secrets: Secrets): string {
  if (text.length > limits.yamlBodyBytes || !hasMark(text, secrets.names)) return text;
  const edits: Edit[] = [];
  const splice = (node: unknown, shown: unknown): void => {
    if (isSeq(node)) node.items.forEach((item, at) => splice(item, isList(shown) && shown[at]));
    if (isMap(node))
      for (const { key, value } of node.items) splice(value, dig(shown, String(key)));
    if (!isScalar(node) || !node.range || shown === node.value) return;
    if (typeof shown !== 'string' && typeof shown !== 'number') return;
    const [start, end] = node.range;
    edits.push([start, text[end - 1] === '\n' ? end - 1 : end, JSON.stringify(shown)]);
  };
  try {
    for (const document of parseAllDocuments(text, { uniqueKeys: false, logLevel: 'silent' })) {
      const value: unknown = document.toJS();
      if (document.errors.length > 0 || isTooDeep(value)) continue;
      const shown = redacting(scope, secrets, (walk) => walk.value(value));
      splice(document.contents, shown);
    }
  } catch {
    return text;
  }
  return applyEdits(text, edits);
}

function redactParts(
  bytes: Buffer,
  boundary: string,
  scope: SecretScope,
  secrets: Secrets,
  room: number,
): Buffer | undefined {
  const delimiter = `\r\n--${boundary}`;
  const first = Math.max(0, bytes.indexOf(`--${boundary}`));
  // A body that was cut lacks its end.
  const closed = Buffer.concat([bytes, Buffer.from(`${delimiter}--`)]);
  let parts;
  try {
    const sizes = { maxFileSize: limits.bodyBytes, maxTotalSize: limits.bodyBytes };
    parts = [...parseMultipart(closed.subarray(first), { boundary, ...sizes })].map(
      ({ name = '', headers, bytes: data }) => ({
        name,
        type: headers['content-type'],
        content: Buffer.from(data),
      }),
    );
  } catch {
    return undefined;
  }
  return redacting(scope, secrets, (walk) => {
    const between = (start: number, end?: number): Buffer =>
      Buffer.from(walk.text(bytes.toString('latin1', start, end)), 'latin1');
    const pieces: Buffer[] = [];
    let done = 0;
    for (const { name, type, content } of parts) {
      const start = closed.indexOf('\r\n\r\n', Math.max(done, first)) + 4;
      if (!content.equals(closed.subarray(start, start + content.length))) return undefined;
      const text = content.toString();
      const named = walk.path(name, /\s/.test(text) ? text : String(walk.parameter(name, text)));
      const shown =
        named === walk.text(text)
          ? redactBytes(content, type, scope, secrets, room - 1)
          : Buffer.from(named);
      if (!shown) return undefined;
      pieces.push(between(done, start), shown);
      done = start + content.length;
    }
    return Buffer.concat([...pieces, between(done)]);
  });
}

/** Undefined if it may hold a credential that cannot be taken out. */
export function redactDocument(
  text: string,
  type: MediaType,
  scope: SecretScope,
  secrets: Secrets,
): string | undefined {
  // A client that names no type often sends JSON as a form.
  if (isForm(type) && !/^\s*[[{]/.test(text)) return redactQuery(text, secrets, scope);
  if (BOUNDARY.test(type ?? '') || text.includes('\0'))
    return redactBytes(Buffer.from(text), type, scope, secrets)?.toString();
  return redactText(YAML.test(type ?? '') ? maskYaml(text, scope, secrets) : text, secrets, scope);
}

/** As `redactDocument`, for bytes in any encoding. */
export function redactBytes(
  bytes: Buffer,
  type: MediaType,
  scope: SecretScope,
  secrets: Secrets,
  room = NESTING,
): Buffer | undefined {
  if (room < 0) return undefined;
  const [, quoted, bare] = BOUNDARY.exec(type ?? '') ?? [];
  const boundary = quoted ?? bare;
  if (boundary) return redactParts(bytes, boundary, scope, secrets, room);
  if (bytes[0] === 0x1f && bytes[1] === 0x8b) {
    const inner = decodeContent(bytes, 'gzip').bytes;
    const isClean = inner && redactBytes(inner, undefined, scope, secrets, room - 1)?.equals(inner);
    return isClean ? bytes : undefined;
  }
  if (isUtf8(bytes) && !bytes.includes(0)) {
    const text = redactDocument(bytes.toString(), type, scope, secrets);
    return text === undefined ? undefined : Buffer.from(text);
  }
  const redact = isForm(type) ? redactQuery : redactText;
  const narrow = Buffer.from(redact(bytes.toString('latin1'), secrets, scope), 'latin1');
  const order = utf16Order(bytes);
  if (!order || narrow.length % 2 === 1) return narrow;
  const ordered = (wide: Buffer): Buffer => (order === 'BE' ? wide.swap16() : wide);
  const wide = redact(ordered(narrow).toString('utf16le'), secrets, scope);
  return ordered(Buffer.from(wide, 'utf16le'));
}

/**
 * Scrubs a file of free text, such as a client's log: lines, JSON or NDJSON, in any mix.
 * Undefined for an archive that holds a credential, or cannot be opened.
 */
export function scrubFile(bytes: Buffer, secrets: Secrets): Buffer | undefined {
  return redactBytes(bytes, undefined, WARY, secrets);
}
