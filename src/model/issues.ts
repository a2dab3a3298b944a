// Validates input against a schema, and turns zod's issues into messages that a user can act on.
import { z } from 'zod';
import { isObject } from './json.js';
import { nearestWord, unknownWord } from './suggest.js';

export interface Problem {
  path: PropertyKey[];
  message: string;
}

const typeNames: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping',
  record: 'a mapping',
};

function describeInput(input: unknown): string {
  if (input === null) return 'nothing';
  if (typeof input === 'boolean') return String(input);
  return typeNames[Array.isArray(input) ? 'array' : typeof input] ?? typeof input;
}

function wrongType(expected: string, input: unknown): string {
  if (input === undefined) return 'is required';
  const problem = `expected ${typeNames[expected] ?? expected}, got ${describeInput(input)}`;
  if (expected === 'string' && typeof input !== 'object') return `${problem}; put it in quotes`;
  const isQuotedScalar = typeof input === 'string' && /^(-?[\d.]+|true|false)$/i.test(input);
  return isQuotedScalar ? `${problem}; remove the quotes` : problem;
}

function unknownVariant(input: unknown, key: string, options: unknown[]): string {
  const value = isObject(input) ? input[key] : undefined;
  if (typeof value === 'string') return unknownWord(key, value, options.map(String));
  const typo = Object.keys(input ?? {}).find((name) => name !== key && nearestWord(name, [key]));
  if (typo) return unknownWord('field', typo, [key]);
  return `expected one of: ${options.join(', ')}`;
}

/**
 * The message for one issue. It quotes no value except a mistyped keyword, as values may be secret.
 */
function describe(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      return wrongType(issue.expected, issue.input);
    case 'invalid_value':
      if (issue.input === undefined) return 'is required';
      if (typeof issue.input !== 'string') return `expected one of: ${issue.values.join(', ')}`;
      return unknownWord('value', issue.input, issue.values.map(String));
    case 'unrecognized_keys': {
      const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
      return issue.keys.map((key) => unknownWord('field', key, known)).join('\n');
    }
    case 'invalid_union':
      if (typeof issue.discriminator !== 'string' || !Array.isArray(issue['options'])) break;
      return unknownVariant(issue.input, issue.discriminator, issue['options']);
    default:
  }
  return undefined;
}

function flatten(issue: z.core.$ZodIssue, base: PropertyKey[]): Problem[] {
  const path = [...base, ...issue.path];
  if (issue.code === 'unrecognized_keys') {
    const messages = issue.message.split('\n');
    return issue.keys.map((key, at) => ({ path: [...path, key], message: messages[at] ?? '' }));
  }
  if (issue.code === 'invalid_key') return issue.issues.flatMap((inner) => flatten(inner, path));
  if (issue.code === 'invalid_union') {
    // The branch that the user meant is the one that fits the kind of value given.
    const misfits = (inner: z.core.$ZodIssue): boolean =>
      inner.path.length === 0 &&
      (inner.code === 'invalid_type' || inner.message.startsWith('expected one of'));
    const meant = issue.errors.find((branch) => !branch.some(misfits));
    if (meant) return meant.flatMap((inner) => flatten(inner, path));
  }
  return [{ path, message: issue.message }];
}

export function validate<T>(
  schema: z.ZodType<T>,
  input: unknown,
): { value: T; problems?: never } | { problems: Problem[] } {
  // Each schema is used only a few times, so compiling a parser for it would cost more than it
  // saves.
  const result = schema.safeParse(input, { error: describe, jitless: true });
  if (result.success) return { value: result.data };
  return { problems: result.error.issues.flatMap((issue) => flatten(issue, [])) };
}

export function formatProblem({ path, message }: Problem): string {
  return path.length === 0 ? message : `${z.core.toDotPath(path).slice(0, 200)}: ${message}`;
}

export function firstIssue({ issues: [issue] }: z.ZodError): string {
  return issue ? formatProblem(issue) : 'not valid';
}
