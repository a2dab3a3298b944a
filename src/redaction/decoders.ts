// Redacts bodies that are not JSON: YAML, multipart, gzip files, UTF-16 and other text. Whatever is
// not redacted keeps its bytes.
import { isUtf8 } from 'node:buffer';
import { parseMultipart } from '@remix-run/multipart-parser';
import { isMap, isScalar, isSeq, parseAllDocuments } from 'yaml';
import { dig, isList, isTooDeep } from '../model/json.js';
import { limits } from '../model/limits.js';
import { utf16Order } from '../model/text.js';
import { decodeContent } from '../wire/content.js';
import { applyEdits, type Edit } from '../wire/text-edits.js';
import { mayHoldCredential } from './name-search.js';
import { MAY_HOLD_SETTINGS, type SecretScope } from './policy.js';
import type { Secrets } from './secrets.js';
import { redactQuery, redactText } from './index.js';
import { hideTokens } from './token-shapes.js';
import { inTwoPasses } from './json-walker.js';

const BOUNDARY = /^multipart\/.*?;\s*boundary=(?:"([^"]+)"|([^\s;]+))/i;
const YAML = /^[\w-]+\/(?:[\w.-]+[+-])?ya?ml\b/i;
/** How many parts or archives may lie inside one another. */
const MAX_NESTING = 3;

type MediaType = string | undefined;

export const isForm = (type: MediaType): boolean =>
  /^application\/x-www-form-urlencoded/i.test(type ?? '');

/** Text that is too long or is not YAML comes back as it is. */
function maskYaml(text: string, scope: SecretScope, secrets: Secrets): string {
  if (text.length > limits.yamlBodyBytes || !mayHoldCredential(text, secrets.names)) return text;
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
      const shown = inTwoPasses(scope, secrets, (walker) => walker.value(value));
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
  depthLeft: number,
): Buffer | undefined {
  const delimiter = `\r\n--${boundary}`;
  const first = Math.max(0, bytes.indexOf(`--${boundary}`));
  // A body that was cut short lacks the closing delimiter that the parser needs.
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
  return inTwoPasses(scope, secrets, (walker) => {
    const between = (start: number, end?: number): Buffer =>
      Buffer.from(hideTokens(walker.text(bytes.toString('latin1', start, end))), 'latin1');
    const pieces: Buffer[] = [];
    let done = 0;
    for (const { name, type, content } of parts) {
      const start = closed.indexOf('\r\n\r\n', Math.max(done, first)) + 4;
      if (!content.equals(closed.subarray(start, start + content.length))) return undefined;
      const text = content.toString();
      const named = walker.path(
        name,
        /\s/.test(text) ? text : String(walker.parameter(name, text)),
      );
      const shown =
        named === walker.text(text)
          ? redactBytes(content, type, scope, secrets, depthLeft - 1)
          : Buffer.from(hideTokens(named));
      if (!shown) return undefined;
      pieces.push(between(done, start), shown);
      done = start + content.length;
    }
    return Buffer.concat([...pieces, between(done)]);
  });
}

/** Redacts a text body. Undefined if it may hold a credential that cannot be taken out. */
export function redactDocument(
  text: string,
  type: MediaType,
  scope: SecretScope,
  secrets: Secrets,
): string | undefined {
  // curl labels JSON as a form unless it is told otherwise.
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
  depthLeft = MAX_NESTING,
): Buffer | undefined {
  if (depthLeft < 0) return undefined;
  const [, quoted, bare] = BOUNDARY.exec(type ?? '') ?? [];
  const boundary = quoted ?? bare;
  if (boundary) return redactParts(bytes, boundary, scope, secrets, depthLeft);
  if (bytes[0] === 0x1f && bytes[1] === 0x8b) {
    const inner = decodeContent(bytes, 'gzip').bytes;
    const isClean =
      inner && redactBytes(inner, undefined, scope, secrets, depthLeft - 1)?.equals(inner);
    return isClean ? bytes : undefined;
  }
  if (isUtf8(bytes) && !bytes.includes(0)) {
    const text = redactDocument(bytes.toString(), type, scope, secrets);
    return text === undefined ? undefined : Buffer.from(text);
  }
  const redact = isForm(type) ? redactQuery : redactText;
  const asBytes = Buffer.from(redact(bytes.toString('latin1'), secrets, scope), 'latin1');
  const order = utf16Order(bytes);
  if (!order || asBytes.length % 2 === 1) return asBytes;
  const ordered = (wide: Buffer): Buffer => (order === 'BE' ? wide.swap16() : wide);
  const asUtf16 = redact(ordered(asBytes).toString('utf16le'), secrets, scope);
  return ordered(Buffer.from(asUtf16, 'utf16le'));
}

/**
 * Scrubs a file of free text, such as a client's log: lines, JSON or NDJSON, in any mix.
 * Undefined for an archive that holds a credential, or cannot be opened.
 */
export function scrubFile(bytes: Buffer, secrets: Secrets): Buffer | undefined {
  return redactBytes(bytes, undefined, MAY_HOLD_SETTINGS, secrets);
}
