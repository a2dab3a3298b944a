// Chooses the profile of each named upstream.
import type { Profile } from '../engine/profile.js';
import type { RunVocabulary } from '../model/upstreams.js';
import type { ProfileCatalogue } from '../profiles/catalogue.js';
import type { Dialect } from '../rules/dialect.js';
import { combineDialects } from '../rules/upstreams.js';
import { settingsOf, type ServiceInput } from './options.js';

const NAMED_UPSTREAM_PROFILE = 'http';

type ProfileChoice = Pick<ServiceInput, 'profile' | 'rules'>;

/** A rule file may bring its profile only if there is no doubt which upstream that is for. */
export function chooseProfile(
  profiles: ProfileCatalogue,
  { profile, rules = [] }: ProfileChoice,
  own: string | undefined,
  upstreamCount: number,
): Promise<Profile> {
  const wanted = own ?? profile ?? (upstreamCount > 1 ? NAMED_UPSTREAM_PROFILE : undefined);
  return profiles.choose(wanted, rules, NAMED_UPSTREAM_PROFILE);
}

/** For reading rule files with no proxy running. A driver may still add upstreams of its own. */
export async function dialectFor(
  profiles: ProfileCatalogue,
  options: ProfileChoice & Pick<ServiceInput, 'upstreams'>,
): Promise<Dialect> {
  const given = Object.entries(options.upstreams ?? {});
  const named = new Map<string, Dialect>();
  for (const [name, upstream] of given) {
    const own = settingsOf(upstream).profile;
    named.set(name, await chooseProfile(profiles, options, own, given.length));
  }
  const [first] = named.values();
  if (!first) return profiles.choose(options.profile, options.rules ?? []);
  return { ...combineDialects(first, named), mayHaveOtherUpstreams: true };
}

/** For reading rule files beside a capture. */
export async function dialectOfCapture(
  profiles: ProfileCatalogue,
  vocabulary: RunVocabulary,
): Promise<Dialect> {
  const named = new Map<string, Dialect>();
  for (const [name, own] of Object.entries(vocabulary.upstreams ?? {}))
    named.set(name, await profiles.dialectOf(own));
  const [first] = named.values();
  if (!first) return profiles.dialectOf(vocabulary);
  return {
    ...combineDialects(first, named, vocabulary.defaultUpstream),
    mayHaveOtherUpstreams: true,
  };
}
