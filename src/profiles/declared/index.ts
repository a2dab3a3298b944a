import type { Profile } from '../../engine/profile.js';
import type { Declaration } from '../../model/declaration.js';
import { digText } from '../../model/json.js';
import type { Vocabulary } from '../../model/vocabulary.js';
import { Names } from '../../redaction/names.js';
import { PLAIN_POLICY } from '../../redaction/policy.js';
import type { Located } from '../../rules/document.js';
import { compileDeclaration, type Meaning } from './compile.js';
import { DeclaredRequest, isReplyFact } from './request.js';

const namesOf = (facts: Meaning['facts']): string[] => facts.map(([name]) => name);

/** The names that stand for a credential wherever they are declared. */
function secretFacts(meanings: Meaning[], names: Names): string[] {
  const facts = meanings.flatMap((meaning) => meaning.facts);
  const isSecret = ([, { path = [] }]: Meaning['facts'][number]): boolean => {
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
  const declared = compileDeclaration(located);
  const privacy = { ...PLAIN_POLICY, public: declaration.public, secret: declaration.secret };
  const vocabulary: Vocabulary = {
    name,
    title: name,
    labels: declared.labels.map(({ id, facts }, at) => {
      const background = declaration.labels?.[at]?.background;
      return {
        id,
        facts: namesOf(facts.filter((fact) => !isReplyFact(fact))),
        replyFacts: namesOf(facts.filter(isReplyFact)),
        background,
        setUp: background ? 'always' : undefined,
      };
    }),
    kinds: declared.events.map(({ id, facts }) => ({ id, facts: namesOf(facts) })),
    turn: { starts: ['turn-start'], ends: ['turn-end'] },
  };
  return {
    vocabulary,
    declaration,
    ruleFiles: [file],
    knownTypes: events.flatMap(({ match }) => match.event ?? digText(match.message, 'type') ?? []),
    privacy: {
      ...privacy,
      secretFacts: secretFacts([...declared.labels, ...declared.events], new Names(privacy)),
    },
    observe: (known) => ({
      route: (subject, body) => new DeclaredRequest(subject, body, declared, known),
    }),
  };
}
