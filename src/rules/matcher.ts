// Compiles a rule's `match` into conditions that can test traffic and explain a mismatch.
import { normaliseDirectory } from '../model/directory.js';
import { firstDifference } from '../model/json.js';
import { answersTo, type NamedMessage } from '../model/labels.js';
import { isForMessages, type Direction, type Match } from '../model/match.js';
import type { ContainedEvent } from '../model/records.js';
import type { Facts } from '../model/summary.js';
import { headerPairs, headerValue, type RawHeaders } from '../wire/headers.js';
import { percentDecode } from '../wire/http.js';
import { compileGlob } from './glob.js';

/**
 * What a rule is matched against: a request, or a message and the request that opened its stream.
 */
export interface Subject {
  /** The name of its upstream, if that has one. */
  upstream?: string;
  label: string | undefined;
  method: string;
  /** Absent on stdio, which has no paths. */
  path?: string;
  query: string;
  headers: RawHeaders;
  directory: string | undefined;
  session: string | undefined;
  body: unknown;
  /** Absent for HTTP. On stdio, calls go both ways over numbered connections. */
  transport?: string;
  connection?: number;
  direction?: Direction;
  message?: Omit<NamedMessage, 'contains'> & {
    direction: Direction;
    json: unknown;
    text?: string;
    facts?: Facts;
    contains?: ContainedEvent[];
  };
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

/** A condition whose explanation quotes the expected and actual values. */
function plainCondition(
  name: keyof Match,
  expected: string,
  read: (subject: Subject) => string | undefined,
  holds = (subject: Subject): boolean => read(subject) === expected,
): Condition {
  return { name, holds, explain: (subject) => ({ field: name, expected, actual: read(subject) }) };
}

/** A condition whose explanation names only the field, since the values could be credentials. */
function secretCondition(
  name: keyof Match,
  differsAt: (subject: Subject) => string | undefined,
): Condition {
  return {
    name,
    holds: (subject) => differsAt(subject) === undefined,
    explain: (subject) => ({ field: differsAt(subject) ?? name }),
  };
}

function pairsCondition(
  name: 'query' | 'headers',
  wanted: Record<string, string>,
  has: (subject: Subject, key: string, value: string) => boolean,
): Condition {
  const pairs = Object.entries(wanted);
  return secretCondition(name, (subject) => {
    const missing = pairs.find(([key, value]) => !has(subject, key, value));
    return missing && `${name}.${missing[0]}`;
  });
}

/** A repeated header matches any one of its values, or all of them joined by commas. */
function hasHeader({ headers }: Subject, key: string, wanted: string): boolean {
  const name = key.toLowerCase();
  return (
    headerValue(headers, name) === wanted ||
    headerPairs(headers).some(([typed, value]) => value === wanted && typed.toLowerCase() === name)
  );
}

function messageCondition(subset: Record<string, unknown>): Condition {
  const any = Object.keys(subset).length === 0;
  const condition = secretCondition('message', ({ message }) =>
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

/** If `event` names events inside the message, it is their facts that count, and one must fit. */
function factsCondition(subset: Facts, event: string | undefined): Condition {
  const wanted = Object.entries(subset).map(([name, value]) => ({
    name,
    value,
    at: `facts.${name}`,
  }));
  const differsAt = (facts: Facts = {}): string | undefined => {
    for (const { name, value, at } of wanted) {
      // A fact that is absent equals null.
      const found = Object.hasOwn(facts, name) ? facts[name] : null;
      const difference = firstDifference(value, found, at);
      if (difference !== undefined) return difference;
    }
    return undefined;
  };
  return secretCondition('facts', ({ message }) => {
    const inner = message?.contains?.filter((each) => each.event === event);
    if (!inner?.length) return differsAt(message?.facts);
    const differences = inner.map(({ facts }) => differsAt(facts));
    return differences.includes(undefined) ? undefined : differences[0];
  });
}

/** A glob matches a path either as it was sent or after percent-decoding. */
export function compilePath(glob: string): (path: string | undefined) => boolean {
  const fits = compileGlob(glob);
  return (path) =>
    path !== undefined &&
    (fits(path) || (path.includes('%') && fits(percentDecode(path.replace(/%2f/gi, '%252F')))));
}

function messageConditions({
  direction = 'to-client',
  event,
  message,
  text,
  facts,
}: Match): Condition[] {
  const conditions = [plainCondition('direction', direction, (it) => it.message?.direction)];
  if (event !== undefined) {
    const holds = (it: Subject): boolean => answersTo(it.message ?? {}, event);
    conditions.push(plainCondition('event', event, (it) => it.message?.event, holds));
  }
  if (message) conditions.push(messageCondition(message));
  if (text !== undefined) {
    conditions.push(
      secretCondition('text', (it) => (it.message?.text === text ? undefined : 'text')),
    );
  }
  if (facts) conditions.push(factsCondition(facts, event));
  return conditions;
}

export function compileMatch(match: Match): Condition[] {
  const { upstream, label, method, path, directory, session, query, headers, body } = match;
  const conditions: Condition[] = [];
  if (upstream) conditions.push(plainCondition('upstream', upstream, (it) => it.upstream));
  if (label) conditions.push(plainCondition('label', label, (subject) => subject.label));
  if (method) {
    const upper = method.toUpperCase();
    const holds = (it: Subject): boolean => it.method === (it.transport ? method : upper);
    conditions.push(plainCondition('method', method, (subject) => subject.method, holds));
  }
  if (path) {
    const fits = compilePath(path);
    const holds = (subject: Subject): boolean => fits(subject.path);
    conditions.push(plainCondition('path', path, (subject) => subject.path, holds));
  }
  if (directory) {
    conditions.push(
      plainCondition('directory', normaliseDirectory(directory), (it) => it.directory),
    );
  }
  if (session) conditions.push(plainCondition('session', session, (subject) => subject.session));
  if (query) {
    conditions.push(
      pairsCondition('query', query, (it, key, value) =>
        new URLSearchParams(it.query).has(key, value),
      ),
    );
  }
  if (headers) conditions.push(pairsCondition('headers', headers, hasHeader));
  if (body !== undefined) {
    conditions.push(
      secretCondition('body', (subject) => firstDifference(body, subject.body, 'body')),
    );
  }
  return isForMessages(match) ? [...conditions, ...messageConditions(match)] : conditions;
}
