// All upstreams share one set of secrets, so that a credential seen on one is scrubbed on the others.
import type { PrivacyPolicy, SecretScope } from '../redaction/policy.js';

function combineScopes(scopes: SecretScope[]): SecretScope {
  return {
    carriesSecrets: scopes.some(({ carriesSecrets }) => carriesSecrets),
    holdsSettings: scopes.some(({ holdsSettings }) => holdsSettings),
    fields: new Set(scopes.flatMap(({ fields }) => [...fields])),
    answers: new Set(scopes.flatMap(({ answers = [] }) => [...answers])),
  };
}

/**
 * What any profile calls a secret is one everywhere, and an exemption holds only if every profile makes
 * it. The exception is the names of directories, which a capture is joined by.
 */
export function combinePolicies([first, ...others]: [
  PrivacyPolicy,
  ...PrivacyPolicy[],
]): PrivacyPolicy {
  if (others.length === 0) return first;
  const all = [first, ...others];
  const inAll = (key: 'public' | 'identityFacts'): string[] | undefined =>
    first[key]?.filter((name) => others.every((policy) => policy[key]?.includes(name)));
  const inAny = (key: 'secret' | 'secretFacts' | 'directoryNames'): string[] =>
    all.flatMap((policy) => policy[key] ?? []);
  return {
    // Traffic is scoped by its own upstream's profile. This is for rules, which may apply to any.
    scopeOf: (route) => combineScopes(all.map(({ scopeOf }) => scopeOf(route))),
    public: inAll('public'),
    identityFacts: inAll('identityFacts'),
    keepsLabelledPaths: all.every(({ keepsLabelledPaths }) => keepsLabelledPaths),
    secret: inAny('secret'),
    secretFacts: inAny('secretFacts'),
    directoryNames: inAny('directoryNames'),
    secretSegment: all.find(({ secretSegment }) => secretSegment)?.secretSegment,
    basicParameter: all.find(({ basicParameter }) => basicParameter)?.basicParameter,
  };
}
