import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, type Document } from 'yaml';
import type { z } from 'zod';
import { errorFacts, FaultlineError } from '../model/errors.js';
import { formatProblem, validate } from '../model/issues.js';
import { isTooDeep, parseJson } from '../model/json.js';
import { limits } from '../model/limits.js';

const MOST_PROBLEMS = 20;
const TOO_DEEP = `nested deeper than the limit of ${limits.jsonDepth} levels`;

export interface Located<T> {
  value: T;
  /** `file:line:column` of the field at a path. */
  locate: (path: PropertyKey[]) => string;
}

export function refuse(problems: string[]): never {
  const more = problems.length - MOST_PROBLEMS;
  const shown = [...problems.slice(0, MOST_PROBLEMS), ...(more > 0 ? [`and ${more} more`] : [])];
  throw new FaultlineError('invalid', shown.join('\n'));
}

function offsetOf(document: Document, path: PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step)
      : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const start = pair ? pair.key : node;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
  }
  return offset;
}

/** The YAML parser recurses, and slows badly, on a long run of opening brackets. */
function deepBracketAt(text: string): number | undefined {
  let depth = 0;
  for (const { 0: bracket, index } of text.matchAll(/[[\]{}]/g)) {
    depth = bracket === '[' || bracket === '{' ? depth + 1 : Math.max(0, depth - 1);
    if (depth > 2 * limits.jsonDepth) return index;
  }
  return undefined;
}

/** Counts values as they would be written out, so aliases cannot multiply past the limit. */
function valuesLeft(value: unknown, room: number, depth = 0): number {
  if (depth > limits.jsonDepth) throw new RangeError(TOO_DEEP);
  let left = room - (typeof value === 'string' ? Math.ceil(value.length / 32) || 1 : 1);
  if (left < 0)
    throw new RangeError(`holds more than the limit of ${limits.documentValues} values`);
  if (typeof value !== 'object' || value === null) return left;
  for (const child of Object.values(value)) left = valuesLeft(child, left, depth + 1);
  return left;
}

const yamlAdvice: Record<string, string> = {
  MULTIPLE_DOCS: 'a second YAML document; put everything in one, or use two files',
  TAB_AS_INDENT: 'a tab as indentation; YAML needs spaces',
};

function parseYaml(text: string, source: string): Located<unknown> {
  const lineCounter = new LineCounter();
  const place = (offset: number): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${source}:${Math.max(line, 1)}:${Math.max(col, 1)}`;
  };
  const deep = deepBracketAt(text);
  if (deep !== undefined)
    refuse([`${source}:${text.slice(0, deep).split('\n').length}: ${TOO_DEEP}`]);
  // Pretty errors would quote the line, and it may hold a credential.
  const options = { lineCounter, prettyErrors: false, merge: true, logLevel: 'error' } as const;
  const document = parseDocument(text, options);
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const cause = yamlAdvice[error.code] ?? error.message.replace(/: .*/s, '');
    refuse([`${place(error.pos[0])}: not valid YAML or JSON: ${cause}`]);
  }
  try {
    const value: unknown = document.toJS({ maxAliasCount: limits.yamlAliases });
    valuesLeft(value, limits.documentValues);
    return { value, locate: (path) => place(offsetOf(document, path)) };
  } catch (thrown) {
    const { message } = errorFacts(thrown);
    const aliases = `YAML aliases expand past the limit of ${limits.yamlAliases}`;
    return refuse([`${place(0)}: ${/excessive alias/i.test(message) ? aliases : message}`]);
  }
}

export function checked<T>(schema: z.ZodType<T>, input: unknown, locate?: Located<T>['locate']): T {
  const result = validate(schema, input);
  if (!result.problems) return result.value;
  return refuse(
    result.problems.map(
      (problem) => (locate ? `${locate(problem.path)}: ` : '') + formatProblem(problem),
    ),
  );
}

/** Reads YAML or JSON against a schema. An empty text is an empty mapping. */
export function readDocument<T>(schema: z.ZodType<T>, text: string, source: string): Located<T> {
  const { value, locate } = parseYaml(text, source);
  return { value: checked(schema, value ?? {}, locate), locate };
}

/** As `readDocument`, but quick for JSON, where a field's path is place enough. */
export function readBody<T>(schema: z.ZodType<T>, text: string): T {
  const json = parseJson(text);
  if (json === undefined) return readDocument(schema, text, 'body').value;
  if (isTooDeep(json)) refuse([`body: ${TOO_DEEP}`]);
  return checked(schema, json);
}
