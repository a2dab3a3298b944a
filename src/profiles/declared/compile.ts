// Checks a declared profile and compiles its matches and expressions.
import type { Declaration, DeclaredEvent, DeclaredLabel } from '../../model/declaration.js';
import { errorFacts } from '../../model/errors.js';
import { formatProblem, type Problem } from '../../model/issues.js';
import { unknownWord } from '../../model/suggest.js';
import { refuse, type Located } from '../../rules/document.js';
import { compileMatch, type Condition } from '../../rules/matcher.js';
import { Expression, type Sources } from './expression.js';

const request = ['method', 'path', 'segments', 'query', 'headers', 'body'];
const LABEL_SOURCES: Sources = { request, response: ['status', 'headers', 'body'] };
const EVENT_SOURCES: Sources = { message: null, request };

/** A compiled label or event: which traffic it matches, and what to extract from that traffic. */
export interface Classifier {
  id: string;
  conditions: Condition[];
  facts: [name: string, expression: Expression][];
  session?: Expression;
  directory?: Expression;
  /** Whether any of its expressions reads this part of the traffic. */
  reads(...path: string[]): boolean;
}

function compileClassifier(
  declared: DeclaredLabel | DeclaredEvent,
  path: PropertyKey[],
  problems: Problem[],
): Classifier {
  const isEvent = path[0] === 'events';
  const all: Expression[] = [];
  const compile = (text: string | undefined, ...field: string[]): Expression | undefined => {
    try {
      if (text !== undefined)
        all.push(new Expression(text, isEvent ? EVENT_SOURCES : LABEL_SOURCES));
      return text === undefined ? undefined : all.at(-1);
    } catch (error) {
      problems.push({ path: [...path, ...field], message: errorFacts(error).message });
      return undefined;
    }
  };
  const session = compile(declared.session, 'session');
  const directory = compile(declared.directory, 'directory');
  // A request is given to its attempt by its session or directory, before there is any reply. So a
  // label that declares only one of the two must be able to read it from the request.
  const onlyLocator = declared.session && declared.directory ? undefined : (session ?? directory);
  if (onlyLocator?.reads('response') && !onlyLocator.reads('request')) {
    const message =
      'a request is placed before it has a reply; read `request`, or give both session and directory';
    problems.push({ path: [...path, session ? 'session' : 'directory'], message });
  }
  return {
    id: declared.id,
    conditions: compileMatch(isEvent ? { message: {}, ...declared.match } : declared.match),
    facts: Object.entries(declared.facts ?? {}).flatMap(([name, text]): Classifier['facts'] => {
      const expression = compile(text, 'facts', name);
      return expression ? [[name, expression]] : [];
    }),
    session,
    directory,
    reads: (...wanted) => all.some((expression) => expression.reads(...wanted)),
  };
}

/** Finds names that are duplicated, reserved, unknown, or both public and secret. */
function* namingProblems(
  declaration: Declaration,
  locate: Located<unknown>['locate'],
): Generator<Problem> {
  const { labels = [], events = [], secret = [] } = declaration;
  for (const [key, word, list] of [
    ['labels', 'label', labels],
    ['events', 'kind', events],
  ] as const) {
    const ids = list.map(({ id }) => id);
    for (const [at, id] of ids.entries()) {
      if (ids.indexOf(id) === at) continue;
      const message = `duplicate ${word} "${id}", first at ${locate([key, ids.indexOf(id), 'id'])}`;
      yield { path: [key, at, 'id'], message };
    }
  }
  for (const [at, { facts = {} }] of labels.entries()) {
    const message = 'is kept for a reply that a client could not use; choose another name';
    if ('unreadable' in facts) yield { path: ['labels', at, 'facts', 'unreadable'], message };
  }
  const known = labels.map(({ id }) => id);
  for (const [at, { match }] of events.entries()) {
    if (match.label === undefined || declaration.extends || known.includes(match.label)) continue;
    yield {
      path: ['events', at, 'match', 'label'],
      message: unknownWord('label', match.label, known),
    };
  }
  for (const [at, name] of (declaration.public ?? []).entries()) {
    if (secret.some((each) => each.toLowerCase() === name.toLowerCase()))
      yield { path: ['public', at], message: `"${name}" is also listed as secret` };
  }
}

/** Throws one error that lists every problem, each with its line. */
export function compileDeclaration({ value, locate }: Located<Declaration>): {
  labels: Classifier[];
  events: Classifier[];
} {
  const problems = [...namingProblems(value, locate)];
  const [labels = [], events = []] = (['labels', 'events'] as const).map((key) =>
    (value[key] ?? []).map((each, at) => compileClassifier(each, [key, at], problems)),
  );
  if (problems.length === 0) return { labels, events };
  return refuse(
    problems,
    ({ path, message }) =>
      `${locate(path)}: ${formatProblem({ path: ['profile', ...path], message })}`,
  );
}
