// Parses YAML and JSON input within the limits, and reports each problem with its place.
import {
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
  type Document,
} from 'yaml';
import type { z } from 'zod';
import { errorFacts, FaultlineError } from '../model/errors.js';
import { formatProblem, validate } from '../model/issues.js';
import { parseJson } from '../model/json.js';
import { limits } from '../model/limits.js';
import { limitPassedBy, limitPassedInText, TOO_DEEP, TOO_MANY_ALIASES } from './document-limits.js';
import { parsedAhead } from './parsed-ahead.js';

const MOST_PROBLEMS = 20;

export interface Located<T> {
  value: T;
  /** `file:line:column` of the field at a path. */
  locate: (path: PropertyKey[]) => string;
}

/** Throws one error that lists the problems. `describe` is called only for those that are shown. */
export function refuse<T>(problems: T[], describe: (problem: T) => string = String): never {
  const more = problems.length - MOST_PROBLEMS;
  const shown = problems.slice(0, MOST_PROBLEMS).map(describe);
  if (more > 0) shown.push(`and ${more} more`);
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

/** The offset of the first repeated key. The parser's own check for one takes quadratic time. */
function repeatedKeyAt(document: Document): number | undefined {
  let offset: number | undefined;
  visit(document, {
    Map(_key, { items }) {
      const seen = new Set<unknown>();
      for (const key of items.map((item) => item.key).filter(isScalar)) {
        if (seen.has(key.value)) offset ??= key.range?.[0] ?? 0;
        seen.add(key.value);
      }
    },
  });
  return offset;
}

const yamlAdvice: Record<string, string> = {
  MULTIPLE_DOCS: 'a second YAML document; put everything in one, or use two files',
  RESOURCE_EXHAUSTION: TOO_DEEP,
  TAB_AS_INDENT: 'a tab as indentation; YAML needs spaces',
};

/**
 * Names what often comes along with text copied from a web page, which the parser reports badly.
 */
function pastingMistake(text: string, offset: number): string | undefined {
  const [line = ''] = text.slice(text.lastIndexOf('\n', offset) + 1).split('\n', 1);
  if (line.startsWith('```')) return 'a Markdown code fence; remove it';
  return line.includes('\u00a0') ? 'a non-breaking space; use a plain one' : undefined;
}

export function parseYaml(text: string, source: string): Located<unknown> {
  const lineCounter = new LineCounter();
  const place = (offset: number): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${source}:${Math.max(line, 1)}:${Math.max(col, 1)}`;
  };
  const passed = limitPassedInText(text);
  if (passed)
    refuse([`${source}:${text.slice(0, passed.offset).split('\n').length}: ${passed.cause}`]);
  // Pretty errors would quote the line, and it may hold a credential.
  const options = {
    lineCounter,
    prettyErrors: false,
    merge: true,
    uniqueKeys: false,
    logLevel: 'error',
  } as const;
  const document = parseDocument(text, options);
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const cause =
      pastingMistake(text, error.pos[0]) ??
      yamlAdvice[error.code] ??
      error.message.replace(/: .*/s, '');
    refuse([`${place(error.pos[0])}: not valid YAML or JSON: ${cause}`]);
  }
  const repeated = repeatedKeyAt(document);
  if (repeated !== undefined) refuse([`${place(repeated)}: keys must be unique in a mapping`]);
  let value: unknown;
  try {
    // The parser counts the anchor itself as one use.
    value = document.toJS({ maxAliasCount: limits.yamlAliases + 1 });
  } catch (thrown) {
    const { message } = errorFacts(thrown);
    refuse([`${place(0)}: ${/excessive alias/i.test(message) ? TOO_MANY_ALIASES : message}`]);
  }
  const cause = limitPassedBy(value);
  if (cause) refuse([`${place(0)}: ${cause}`]);
  return { value, locate: (path) => place(offsetOf(document, path)) };
}

function parse(text: string, source: string): Located<unknown> {
  const ahead = parsedAhead(text);
  if (!ahead) return parseYaml(text, source);
  const locate = (path: PropertyKey[]): string => {
    const place = ahead.places[path.join('.')];
    return place ? source + place : parseYaml(text, source).locate(path);
  };
  return { value: ahead.value, locate };
}

export function checked<T>(schema: z.ZodType<T>, input: unknown, locate?: Located<T>['locate']): T {
  const result = validate(schema, input);
  if (!result.problems) return result.value;
  return refuse(
    result.problems,
    (problem) => (locate ? `${locate(problem.path)}: ` : '') + formatProblem(problem),
  );
}

/** Reads YAML or JSON against a schema. An empty text is an empty mapping. */
export function readDocument<T>(schema: z.ZodType<T>, text: string, source: string): Located<T> {
  const { value, locate } = parse(text, source);
  return { value: checked(schema, value ?? {}, locate), locate };
}

/**
 * Reads a control request's body. JSON skips the slow YAML parser, so its errors have no line
 * number.
 */
export function readBody<T>(schema: z.ZodType<T>, text: string): T {
  const json = parseJson(text);
  if (json === undefined) return readDocument(schema, text, 'body').value;
  const cause = limitPassedBy(json);
  if (cause) refuse([`body: ${cause}`]);
  return checked(schema, json);
}
