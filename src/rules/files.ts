/**
 * How rules get from a file to a request. `loadRuleFiles` reads each file with document.ts, which
 * parses YAML or JSON within the limits and remembers where each field is written. schema.ts checks
 * the shape of rules and scenarios, and dialect.ts checks their labels, events and facts against
 * the profile. Problems are reported together, each with its file and line.
 *
 * The result becomes the run's `Library`, where rules and scenarios are looked up by ID. When the
 * engine arms a rule, matcher.ts compiles its `match` into conditions, and `faultOf` in schema.ts
 * binds its action from src/faults.
 */
import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Declaration } from '../model/declaration.js';
import { errorFacts, FaultlineError } from '../model/errors.js';
import { formatProblem } from '../model/issues.js';
import { limits } from '../model/limits.js';
import { unknownWord } from '../model/suggest.js';
import { readTextFile } from '../model/text.js';
import { checkScenario, type Dialect } from './dialect.js';
import { readDocument, refuse } from './document.js';
import { schemasOf, warningsFor, type Rule, type Scenario } from './schema.js';
import {
  isShippedFile,
  keepShippedRules,
  shadow,
  type RulesById,
  type Sourced,
} from './shipped.js';
import { dialectsIn, keepRuleTo, keepScenarioTo, soleUpstreamWith } from './upstreams.js';

const RULE_FILE = /\.(ya?ml|json)$/i;

export interface RuleSet {
  files: string[];
  rules: RulesById;
  /** Every shipped rule, even one that a user's rule shadows. */
  shippedRules: RulesById;
  scenarios: Map<string, Sourced<Scenario>>;
  warnings: string[];
}

type Definitions = Pick<RuleSet, 'rules' | 'scenarios'>;

/** A file or folder reached twice, by name or by link, counts once. */
export function filesUnder(path: string, seen: Set<string>, named: boolean): string[] {
  try {
    const stats = statSync(path, { throwIfNoEntry: named || RULE_FILE.test(path) });
    if (!stats || seen.has(realpathSync(path))) return [];
    if (!stats.isDirectory() && !named && !RULE_FILE.test(path)) return [];
    seen.add(realpathSync(path));
    if (!stats.isDirectory()) return [path];
    const names = readdirSync(path).filter((name) => !name.startsWith('.'));
    return names.sort().flatMap((name) => filesUnder(join(path, name), seen, false));
  } catch (error) {
    if (error instanceof FaultlineError) throw error;
    const { code } = errorFacts(error);
    return refuse([
      `${path}: ${code === 'ENOENT' ? 'no such file or folder' : `cannot be read (${code})`}`,
    ]);
  }
}

function register<T extends { id: string }>(
  known: Map<string, Sourced<T>>,
  kind: string,
  entry: Sourced<T>,
): string[] {
  const { id } = entry.value;
  const earlier = known.get(id);
  if (earlier) return [`${entry.source}: duplicate ${kind} ID "${id}", first at ${earlier.source}`];
  known.set(id, entry);
  return [];
}

function nameOf(profile: string | Declaration): string {
  return typeof profile === 'string' ? profile : profile.name;
}

function profileClash(named: string | Declaration, run: Dialect): string | undefined {
  const name = nameOf(named);
  const isMeant = ({ vocabulary, declaration }: Dialect): boolean =>
    vocabulary.name === name || declaration?.extends === name;
  const dialect = dialectsIn(run).find(isMeant) ?? run;
  const { vocabulary, declaration = named } = dialect;
  if (named === dialect.declaration?.extends) return undefined;
  if (name !== vocabulary.name)
    return `is for the profile ${name}, and ${vocabulary.name} is in use`;
  if (typeof named === 'string' || isDeepStrictEqual(named, declaration)) return undefined;
  return `differs from the profile ${name} that is in use, which only a restart can change`;
}

/**
 * With several upstreams, each profile's shipped files are read on their own, and kept to its upstream.
 * Where two profiles ship one ID, it names the earlier upstream's, and the later one's scenarios get theirs inline.
 */
function loadShippedOfEach(run: Dialect, seen: Set<string>): Definitions & Pick<RuleSet, 'files'> {
  const all: Definitions & Pick<RuleSet, 'files'> = {
    rules: new Map(),
    scenarios: new Map(),
    files: [],
  };
  const { upstreams, defaultUpstream } = run.vocabulary;
  for (const dialect of upstreams && !defaultUpstream ? dialectsIn(run) : []) {
    const files = dialect.ruleFiles
      .flatMap((path) => filesUnder(path, new Set(), true))
      .filter(isShippedFile);
    const { rules, scenarios } = loadRuleFiles({ ...dialect, ruleFiles: files }, []);
    const upstream = soleUpstreamWith(run, dialect.vocabulary.name);
    const taken = new Set(all.rules.keys());
    for (const [id, rule] of rules)
      if (!taken.has(id)) all.rules.set(id, { ...rule, value: keepRuleTo(upstream, rule.value) });
    for (const [id, scenario] of scenarios) {
      if (all.scenarios.has(id)) continue;
      const own = scenario.value.rules?.map((it) =>
        typeof it === 'string' && taken.has(it) ? (rules.get(it)?.value ?? it) : it,
      );
      const value = keepScenarioTo(upstream, { ...scenario.value, rules: own });
      all.scenarios.set(id, { ...scenario, value });
    }
    all.files.push(...files.flatMap((file) => filesUnder(file, seen, true)));
  }
  return all;
}

/** Reads the profile's own files and those under `paths`, or refuses with every problem found. */
export function loadRuleFiles(dialect: Dialect, paths: string[]): RuleSet {
  const seen = new Set<string>();
  const shipped = loadShippedOfEach(dialect, seen);
  const files = [...dialect.ruleFiles, ...paths].flatMap((path) => filesUnder(path, seen, true));
  const users: Definitions = { rules: new Map(), scenarios: new Map() };
  const warnings: string[] = [];
  const problems: string[] = [];
  const references: Sourced<string>[] = [];
  const warn = (rule: Rule, source: string): void => {
    warnings.push(...warningsFor(rule).map((warning) => `${source}: ${warning}`));
  };

  for (const file of files) {
    try {
      const { value, locate } = readDocument(schemasOf(dialect).file, readTextFile(file), file);
      const isShipped = isShippedFile(file);
      const set = isShipped ? shipped : users;
      const clash = value.profile && profileClash(value.profile, dialect);
      if (clash) problems.push(`${locate(['profile'])}: profile: ${clash}`);
      const upstream = value.profile && soleUpstreamWith(dialect, nameOf(value.profile));
      for (const [at, rule] of (value.rules ?? []).entries()) {
        const source = locate(['rules', at, 'id']);
        problems.push(
          ...register(set.rules, 'rule', { value: keepRuleTo(upstream, rule), source, isShipped }),
        );
        warn(rule, source);
      }
      for (const [at, scenario] of (value.scenarios ?? []).entries()) {
        const source = locate(['scenarios', at, 'id']);
        problems.push(
          ...register(set.scenarios, 'scenario', {
            value: keepScenarioTo(upstream, scenario),
            source,
            isShipped,
          }),
        );
        for (const warning of checkScenario(dialect, scenario)) {
          warnings.push(`${locate(['scenarios', at, ...warning.path])}: ${formatProblem(warning)}`);
        }
        const own = new Map<string, Sourced<{ id: string }>>();
        for (const [index, rule] of (scenario.rules ?? []).entries()) {
          const place = locate(['scenarios', at, 'rules', index]);
          if (typeof rule === 'string') references.push({ value: rule, source: place });
          else warn(rule, place);
          const id = typeof rule === 'string' ? rule : rule.id;
          problems.push(...register(own, 'rule', { value: { id }, source: place }));
        }
      }
    } catch (error) {
      if (!(error instanceof FaultlineError)) throw error;
      problems.push(error.message);
    }
    const unshadowed = [...shipped.rules.keys()].filter((id) => !users.rules.has(id)).length;
    if (users.rules.size + unshadowed > limits.definedRules) {
      const counted = `counting ${unshadowed} shipped ones`;
      refuse([`${file}: more than the limit of ${limits.definedRules} rules, ${counted}`]);
    }
  }
  // Stop here, or the rules of a broken file would also be reported as unknown references.
  if (problems.length > 0) refuse(problems);
  const rules = shadow(shipped.rules, users.rules);
  const unknown = references.filter(({ value }) => !rules.has(value));
  if (unknown.length > 0)
    refuse(
      unknown,
      ({ value, source }) => `${source}: ${unknownWord('rule', value, rules.keys())}`,
    );
  for (const [id, scenario] of shipped.scenarios)
    shipped.scenarios.set(id, keepShippedRules(scenario, shipped.rules, rules));
  const scenarios = shadow(shipped.scenarios, users.scenarios);
  return {
    files: [...shipped.files, ...files],
    rules,
    shippedRules: shipped.rules,
    scenarios,
    warnings,
  };
}
