/**
 * Builds a profile from the declaration in a user's rule file.
 *
 * A declaration lists labels, which name requests, and events, which name the messages of a stream.
 * Each has a `match` and may have facts, written as JMESPath expressions. For example:
 *
 *     - id: charge
 *       match: { method: POST, path: /charges }
 *       facts: { order: request.body.order }
 *
 * compile.ts checks the declaration and compiles it once, at start. For each request, request.ts
 * finds the first label that matches and evaluates its expressions (expression.ts) on a redacted
 * view of the traffic (traffic.ts).
 */
import type { Profile } from '../../engine/profile.js';
import type { Declaration } from '../../model/declaration.js';
import { digText } from '../../model/json.js';
import type { Vocabulary } from '../../model/vocabulary.js';
import { Names } from '../../redaction/names.js';
import { PLAIN_POLICY } from '../../redaction/policy.js';
import type { Located } from '../../rules/document.js';
import { compileDeclaration, type Classifier } from './compile.js';
import { DeclaredRequest, isReplyFact } from './request.js';

const namesOf = (facts: Classifier['facts']): string[] => facts.map(([name]) => name);

/** The names of the facts that read a credential in every label or event that declares them. */
function secretFacts(classifiers: Classifier[], names: Names): string[] {
  const facts = classifiers.flatMap((classifier) => classifier.facts);
  const isSecret = ([, { path = [] }]: Classifier['facts'][number]): boolean => {
    const name = path.at(-1) ?? '';
    if (path[1] === 'headers') return names.isCredentialHeader(name);
    return path[1] === 'query'
      ? names.isCredentialParameter(name)
      : names.fieldKind(name) === 'credential';
  };
  const harmless = namesOf(facts.filter((fact) => !isSecret(fact)));
  return namesOf(facts).filter((name) => !harmless.includes(name));
}

/** `file` holds the declaration, and the rules and scenarios that load with it. */
export function declaredProfile(located: Located<Declaration>, file: string): Profile {
  const { value: declaration } = located;
  const { name, events = [] } = declaration;
  const compiled = compileDeclaration(located);
  const privacy = { ...PLAIN_POLICY, public: declaration.public, secret: declaration.secret };
  const vocabulary: Vocabulary = {
    name,
    title: name,
    declared: true,
    labels: compiled.labels.map(({ id, facts }, at) => {
      const background = declaration.labels?.[at]?.background;
      return {
        id,
        facts: namesOf(facts.filter((fact) => !isReplyFact(fact))),
        replyFacts: namesOf(facts.filter(isReplyFact)),
        background,
        setUp: background ? 'always' : undefined,
      };
    }),
    kinds: compiled.events.map(({ id, facts }) => ({ id, facts: namesOf(facts) })),
    turn: { starts: ['turn-start'], ends: ['turn-end'] },
  };
  return {
    vocabulary,
    declaration,
    ruleFiles: [file],
    knownTypes: events.flatMap(({ match }) => match.event ?? digText(match.message, 'type') ?? []),
    privacy: {
      ...privacy,
      secretFacts: secretFacts([...compiled.labels, ...compiled.events], new Names(privacy)),
    },
    observe: (known) => ({
      route: (subject, body) => new DeclaredRequest(subject, body, compiled, known),
    }),
  };
}
