import { realpathSync } from 'node:fs';
import { cellsOf, isGood } from '../reports/report.js';
import { FaultlineError } from '../model/errors.js';
import { expectationOf, type RecordedScenario } from '../model/scenario.js';
import type { ProfileCatalogue } from '../profiles/catalogue.js';
import { filesUnder, loadRuleFiles } from '../rules/files.js';
import { SideRunner, type RunnerOptions } from './side-runner.js';
import type { Client } from './driver.js';
import { Lanes } from './lanes.js';
import { writeReports } from './reports.js';
import { scenariosFor, servedBy } from './selection.js';
import { prepare, runTrial, type Trial } from './trial.js';

export interface RunOptions extends RunnerOptions {
  /** Each side's name and command, in order. */
  sides: [name: string, command: string][];
  /** IDs. With none, every scenario that the driver can serve. */
  scenarios: string[];
  tries: number;
}

export interface RunResult {
  captures: string[];
  /** The path of `report.md`, unless nothing was captured. */
  report: string | undefined;
  /** Every cell is PASS or N/A. */
  passed: boolean;
  /** What cut the run short. */
  error?: unknown;
}

interface Scenarios {
  known: RecordedScenario[];
  /** Those that `--rules` brings. */
  usersOwn: RecordedScenario[];
}

export async function loadScenarios(
  profiles: ProfileCatalogue,
  { profile, rules = [] }: RunnerOptions['serve'],
): Promise<Scenarios> {
  const { files, scenarios } = loadRuleFiles(await profiles.choose(profile, rules), rules);
  // The profile may have brought one of them first, under another name.
  const given = new Set(
    rules.flatMap((path) => filesUnder(path, new Set(), true)).map((file) => realpathSync(file)),
  );
  const usersFiles = files.filter((file) => given.has(realpathSync(file)));
  const all = [...scenarios.values()];
  return {
    known: all.map(({ value }) => value),
    usersOwn: all.flatMap(({ value, source }) =>
      usersFiles.some((file) => source.startsWith(`${file}:`)) ? value : [],
    ),
  };
}

function progressLine({ summary: { id, verdict, notation }, outcome }: Trial): string {
  const result = verdict?.result ?? '';
  const why = result === 'FAIL' || result === 'INSUFFICIENT' ? verdict?.reasons[0] : undefined;
  const ending = outcome && outcome.status !== 'completed' ? `  (${outcome.status})` : '';
  const line = `  ${id.padEnd(30)} ${result.padEnd(13)} ${notation}${ending}`.trimEnd();
  return why ? `${line}\n      ${why}` : line;
}

/** Tries each scenario again, under a new ID, for as long as it is INSUFFICIENT. */
async function runSide(
  runner: SideRunner,
  client: Client,
  scenarios: RecordedScenario[],
  tries: number,
): Promise<void> {
  const lanes = new Lanes(client);
  const isQuiet = (scenario: RecordedScenario): boolean => client.needsQuiet?.(scenario) ?? false;
  const runScenario = async (scenario: RecordedScenario): Promise<void> => {
    const acts = expectationOf(scenario, runner.name) !== undefined;
    for (let attempt = 1; attempt <= tries; attempt++) {
      const id = `${scenario.id.slice(0, 56)}-${runner.name}-${attempt}`;
      const trial = await lanes.run(
        isQuiet(scenario),
        async () => (acts ? prepare(runner, client, scenario) : undefined),
        (actor) =>
          runTrial(runner, client, actor, { id, scenario }).catch((error: unknown) =>
            runner.abandon(error),
          ),
      );
      runner.options.say(progressLine(trial));
      if (trial.summary.verdict?.result !== 'INSUFFICIENT') return;
    }
  };
  // One that is ruled out names no directory, so it would hold up the lanes.
  const rank = (it: RecordedScenario): number =>
    expectationOf(it, runner.name) ? Number(isQuiet(it)) : -1;
  for (const group of [-1, 0, 1].map((turn) => scenarios.filter((it) => rank(it) === turn))) {
    const runs = group.map((it) =>
      runScenario(it).catch((error: unknown) => runner.abandon(error)),
    );
    await Promise.allSettled(runs);
    runner.signal.throwIfAborted();
  }
}

/** Runs each side in turn, and reports on whatever was captured, however the run ends. */
export async function run(options: RunOptions): Promise<RunResult> {
  const { sides, tries, say, signal } = options;
  const { known, usersOwn } = await loadScenarios(options.profiles, options.serve);
  const offered = options.scenarios.length === 0 && usersOwn.length > 0 ? usersOwn : known;
  if (offered.length < known.length)
    say("Running the scenarios of --rules. Name any of the profile's own with --scenario.");
  const chosen = new Map(
    sides.map(([name]) => [name, scenariosFor(offered, options.scenarios, name)]),
  );
  const captures: string[] = [];
  const planned = new Set<RecordedScenario>();
  let failure: { error: unknown } | undefined;

  for (const [name, command] of sides) {
    const runner = new SideRunner(name, options);
    try {
      say(`Side ${name}`);
      const client = await runner.open(command);
      const { served, unserved } = servedBy(client, chosen.get(name) ?? []);
      const refusals = [...unserved].map(([reason, ids]) => `${ids.join(', ')}: ${reason}`);
      if (served.length === 0 || (options.scenarios.length > 0 && refusals.length > 0))
        throw new FaultlineError(
          'invalid',
          refusals.map((line) => `cannot run ${line}`).join('\n'),
        );
      for (const refusal of refusals) say(`  Not run: ${refusal}`);
      for (const scenario of served) planned.add(scenario);
      await runSide(runner, client, served, tries);
    } catch (error) {
      failure = { error };
    }
    await runner.close().catch((error: unknown) => (failure ??= { error }));
    if (runner.proxy) captures.push(runner.proxy.capture);
    if (failure) break;
  }

  const error = signal.aborted ? undefined : failure?.error;
  if (captures.length === 0) return { captures, report: undefined, passed: false, error };
  const { report, path } = await writeReports(
    captures.map((capture) => options.profiles.openCapture(capture)),
    known.filter((it) => planned.has(it)),
  );
  const cells = cellsOf(report);
  const good = cells.filter(isGood).length;
  say(
    `\n${failure ? 'The run broke off. So far, ' : ''}${good} of ${cells.length} cells are PASS or N/A.\nReport: ${path}, and report.html beside it`,
  );
  return { captures, report: path, passed: !failure && good === cells.length, error };
}
