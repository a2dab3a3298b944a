// How rules and scenarios are read when a run has named upstreams.
import { combineVocabularies } from '../model/upstreams.js';
import type { Dialect } from './dialect.js';
import type { Rule, Scenario } from './schema.js';

/** The dialect of a run: that of its only or its default upstream, or else the union of all. */
export function combineDialects(
  first: Dialect,
  upstreams: ReadonlyMap<string, Dialect>,
  defaultUpstream?: string,
): Dialect {
  if (upstreams.size < 2) return { ...first, upstreams };
  const all = [...upstreams.values()];
  const each = Object.fromEntries([...upstreams].map(([name, it]) => [name, it.vocabulary]));
  const main = upstreams.get(defaultUpstream ?? '');
  if (main)
    return {
      ...main,
      vocabulary: { ...main.vocabulary, upstreams: each, defaultUpstream },
      upstreams,
    };
  return {
    vocabulary: {
      ...combineVocabularies(all.map(({ vocabulary }) => vocabulary)),
      upstreams: each,
    },
    ruleFiles: all.flatMap(({ ruleFiles }) => ruleFiles),
    shorthand: Object.fromEntries(all.flatMap(({ shorthand = {} }) => Object.entries(shorthand))),
    knownTypes: all.flatMap(({ knownTypes = [] }) => knownTypes),
    predatesKinds: all.some(({ predatesKinds }) => predatesKinds),
    upstreams,
  };
}

/** The dialect of each upstream. */
export function dialectsIn(dialect: Dialect): Dialect[] {
  return dialect.upstreams?.size ? [...dialect.upstreams.values()] : [dialect];
}

/**
 * What is written for one profile should leave other upstreams alone, although they may have events of
 * the same kinds. This returns the upstream to keep it to, if just one of several has that profile.
 */
export function soleUpstreamWith(
  { upstreams, vocabulary }: Dialect,
  profile: string,
): string | undefined {
  if (!upstreams || upstreams.size < 2) return undefined;
  const [only, another] = [...upstreams].filter(([, it]) => it.vocabulary.name === profile);
  // What names no upstream is already kept to the default one.
  return another || only?.[0] === vocabulary.defaultUpstream ? undefined : only?.[0];
}

/** Gives a rule this `upstream`, unless it names one. */
export function keepRuleTo(upstream: string | undefined, rule: Rule): Rule {
  return upstream === undefined ? rule : { ...rule, match: { upstream, ...rule.match } };
}

/** Gives this `upstream` to each of a scenario's rules and expectations that names none. */
export function keepScenarioTo(upstream: string | undefined, scenario: Scenario): Scenario {
  if (upstream === undefined) return scenario;
  const keep = <T extends object>(entry: T): T => ({ upstream, ...entry });
  const sides = Object.entries(scenario.expect ?? {}).map(([name, side]): [string, typeof side] => {
    if (typeof side !== 'object' || side === null) return [name, side];
    if (Array.isArray(side)) return [name, side.map(keep)];
    const { steps, events, atMost } = side;
    const limits = atMost?.map((limit) => ({ ...limit, match: keep(limit.match ?? {}) }));
    const kept = { ...side, steps: steps?.map(keep), events: events?.map(keep), atMost: limits };
    return [name, kept];
  });
  return {
    ...scenario,
    rules: scenario.rules?.map((it) => (typeof it === 'string' ? it : keepRuleTo(upstream, it))),
    expect: scenario.expect && Object.fromEntries(sides),
  };
}
