import { firstDifference } from '../model/json.js';
import type { Direction, Match } from '../model/match.js';
import { normaliseDirectory } from '../profiles/opencode/directory.js';
import { headerValue, type RawHeaders } from '../wire/headers.js';
import { percentDecode } from '../wire/http.js';
import { compileGlob } from './glob.js';

/** A request, or a message together with the request that opened its stream. */
export interface Subject {
  label: string | undefined;
  method: string;
  path: string;
  query: string;
  headers: RawHeaders;
  directory: string | undefined;
  session: string | undefined;
  body: unknown;
  message?: { direction: Direction; event: string | undefined; json: unknown };
}

export interface Difference {
  field: string;
  /** Left out for values that could be credentials. */
  expected?: string;
  actual?: string;
}

/** One field of a `match`. */
export interface Condition {
  name: keyof Match;
  holds(subject: Subject): boolean;
  explain(subject: Subject): Difference;
}

function shown(
  name: keyof Match,
  expected: string,
  read: (subject: Subject) => string | undefined,
  holds = (subject: Subject): boolean => read(subject) === expected,
): Condition {
  return { name, holds, explain: (subject) => ({ field: name, expected, actual: read(subject) }) };
}

function hidden(name: keyof Match, differsAt: (subject: Subject) => string | undefined): Condition {
  return {
    name,
    holds: (subject) => differsAt(subject) === undefined,
    explain: (subject) => ({ field: differsAt(subject) ?? name }),
  };
}

function entries(
  name: 'query' | 'headers',
  wanted: Record<string, string>,
  has: (subject: Subject, key: string, value: string) => boolean,
): Condition {
  const pairs = Object.entries(wanted);
  return hidden(name, (subject) => {
    const missing = pairs.find(([key, value]) => !has(subject, key, value));
    return missing && `${name}.${missing[0]}`;
  });
}

function messageCondition(subset: Record<string, unknown>): Condition {
  const any = Object.keys(subset).length === 0;
  const condition = hidden('message', ({ message }) =>
    any ? undefined : firstDifference(subset, message?.json, 'message'),
  );
  const { type } = subset;
  return {
    ...condition,
    explain: (subject) =>
      typeof type === 'string' && type !== subject.message?.event
        ? { field: 'message.type', expected: type, actual: subject.message?.event }
        : condition.explain(subject),
  };
}

export function compileMatch(match: Match): Condition[] {
  const { label, method, path, directory, session, query, headers, body, message } = match;
  const conditions: Condition[] = [];
  if (label) conditions.push(shown('label', label, (subject) => subject.label));
  if (method) conditions.push(shown('method', method, (subject) => subject.method));
  if (path) {
    const fits = compileGlob(path);
    const holds = ({ path: typed }: Subject): boolean =>
      fits(typed) || (typed.includes('%') && fits(percentDecode(typed.replace(/%2f/gi, '%252F'))));
    conditions.push(shown('path', path, (subject) => subject.path, holds));
  }
  if (directory) {
    conditions.push(shown('directory', normaliseDirectory(directory), (it) => it.directory));
  }
  if (session) conditions.push(shown('session', session, (subject) => subject.session));
  if (query) {
    conditions.push(
      entries('query', query, (it, key, value) => new URLSearchParams(it.query).has(key, value)),
    );
  }
  if (headers) {
    conditions.push(
      entries(
        'headers',
        headers,
        (it, key, value) => headerValue(it.headers, key.toLowerCase()) === value,
      ),
    );
  }
  if (body !== undefined) {
    conditions.push(hidden('body', (subject) => firstDifference(body, subject.body, 'body')));
  }
  if (message) {
    const direction = match.direction ?? 'to-client';
    conditions.push(shown('direction', direction, (subject) => subject.message?.direction));
    conditions.push(messageCondition(message));
  }
  return conditions;
}
