/**
 * The runner makes a client go through scenarios, so that nobody has to operate it by hand.
 *
 * A side is one build of the client, such as `before` or `after`. A driver (`driver.ts`) knows how to
 * start that build and make it act once. For each side in turn, `run`:
 *
 * 1. starts the driver, and a proxy with a capture of its own (`side-runner.ts`);
 * 2. picks the scenarios that apply to the side and that the driver can serve (`selection.ts`);
 * 3. opens an attempt for each, lets the client act, and notes its outcome (`attempt.ts`), several at
 *    once if the driver allows it (`scheduler.ts`);
 * 4. stops everything that the side started.
 *
 * Then it writes one report on all the captures. `explore` reuses steps 1, 3 and 4.
 */
import { realpathSync } from 'node:fs';
import { dialectFor } from '../daemon/upstream-profiles.js';
import type { Faultline } from '../daemon/start.js';
import { saveRepeatCommands } from '../reports/repeat-commands.js';
import { cellsOf, isGood, type Cell } from '../reports/report.js';
import { FaultlineError } from '../model/errors.js';
import { expectationOf, type RecordedScenario } from '../model/scenario.js';
import type { ProfileCatalogue } from '../profiles/catalogue.js';
import { refuse } from '../rules/document.js';
import { filesUnder, loadRuleFiles } from '../rules/files.js';
import { SideRunner, type RunnerOptions } from './side-runner.js';
import { howToReachProxy, quoteLog } from './diagnosis.js';
import type { Client } from './driver.js';
import { hasBystander } from './hints.js';
import { lanesOf, Scheduler } from './scheduler.js';
import { repeatCommand } from './repeat-command.js';
import { writeReports } from './reports.js';
import { scenariosFor, servedBy } from './selection.js';
import {
  countUpTo,
  flagValue,
  runnerOptions,
  sidesOf,
  type ClientSettings,
  type Host,
  type NamedCommand,
} from './settings.js';
import { prepare, runAttempt, type AttemptResult } from './attempt.js';

export interface RunSettings extends ClientSettings {
  /** The IDs of scenarios or suites. By default, every scenario that the driver can serve is run. */
  scenarios?: string[];
  /** How many attempts a scenario gets while it is INSUFFICIENT. The default is 3. */
  tries?: string | number;
}

export interface RunOptions extends RunnerOptions {
  /** Each side's name and command, in order. */
  sides: NamedCommand[];
  /** The IDs of the scenarios to run. If empty, every scenario that the driver can serve is run. */
  scenarios: string[];
  tries: number;
  /** Returns the command that repeats one scenario on one side, for the report. */
  commandFor?: (side: NamedCommand, scenario: string) => string;
}

/** The verdict on one scenario for one side. */
export interface ScenarioResult extends Pick<Cell, 'result'> {
  scenario: string;
  side: string;
  reasons: string[];
  /** The capture lines of the attempt that decided it. */
  cite: string;
}

/** What `run` and `explore` both return. */
export interface RunnerResult {
  captures: string[];
  /** The path of `report.md`, unless nothing was captured. */
  report: string | undefined;
  /** Every cell is PASS or N/A. */
  passed: boolean;
  /** What cut the run short. */
  error?: unknown;
}

export interface ScenariosResult extends RunnerResult {
  results: ScenarioResult[];
}

interface Scenarios {
  known: RecordedScenario[];
  /** The scenarios from the files given with `--rules`. */
  fromUser: RecordedScenario[];
}

export async function loadScenarios(
  profiles: ProfileCatalogue,
  serve: RunnerOptions['serve'],
): Promise<Scenarios> {
  const { rules = [] } = serve;
  const { files, scenarios } = loadRuleFiles(await dialectFor(profiles, serve), rules);
  // Compare real paths, because the profile may have loaded the same file by another path.
  const given = new Set(
    rules.flatMap((path) => filesUnder(path, new Set(), true)).map((file) => realpathSync(file)),
  );
  const usersFiles = files.filter((file) => given.has(realpathSync(file)));
  const all = [...scenarios.values()];
  return {
    known: all.map(({ value }) => value),
    fromUser: all.flatMap(({ value, source }) =>
      usersFiles.some((file) => source.startsWith(`${file}:`)) ? value : [],
    ),
  };
}

function progressLine(
  { summary: { id, verdict, notation }, outcome }: AttemptResult,
  { description }: RecordedScenario,
): string {
  const result = verdict?.result ?? '';
  const why = result === 'FAIL' || result === 'INSUFFICIENT' ? verdict?.reasons[0] : undefined;
  const ending = outcome && outcome.status !== 'completed' ? `  (${outcome.status})` : '';
  const line = `  ${id.padEnd(30)} ${result.padEnd(13)} ${notation}${ending}`.trimEnd();
  const story = result === 'FAIL' ? description : undefined;
  return [line, story, why].filter(Boolean).join('\n      ');
}

/** Under the `http` profile every request is a step, so an attempt with no step had no traffic. */
function sentNothing({ summary: { steps }, outcome }: AttemptResult): boolean {
  return outcome !== undefined && steps.length === 0;
}

/** Runs the scenarios on one side. One that is INSUFFICIENT is tried again under a new attempt ID. */
async function runSide(
  runner: SideRunner,
  client: Client,
  scenarios: RecordedScenario[],
  tries: number,
): Promise<void> {
  const scheduler = new Scheduler(lanesOf(client, runner.options));
  const mustRunAlone = (scenario: RecordedScenario): boolean =>
    hasBystander(scenario) || (client.needsQuiet?.(scenario) ?? false);
  let hasExplainedSilence = false;
  const runScenario = async (scenario: RecordedScenario): Promise<void> => {
    const applies = expectationOf(scenario, runner.name) !== undefined;
    for (let attempt = 1; attempt <= tries; attempt++) {
      const id = `${scenario.id.slice(0, 56)}-${runner.name}-${attempt}`;
      const finished = await scheduler.run(
        mustRunAlone(scenario),
        async () => (applies ? prepare(runner, client, scenario) : undefined),
        (actor) =>
          runAttempt(runner, client, actor, { id, scenario }).catch((error: unknown) =>
            runner.abandon(error),
          ),
      );
      runner.options.say(progressLine(finished, scenario));
      const needsTraffic = runner.proxy?.profile.name === 'http' || runner.proxy?.forward;
      if (needsTraffic && sentNothing(finished) && !hasExplainedSilence) {
        hasExplainedSilence = true;
        const hint = `The client sent nothing through the proxy.\n${howToReachProxy(runner)}`;
        runner.options.say(`${hint}\n${quoteLog(runner, finished.log)}`.trim());
      }
      if (finished.summary.verdict?.result !== 'INSUFFICIENT') return;
    }
  };
  // An N/A attempt has no directory, so it runs alone too. Keeping both kinds apart from the rest
  // lets the rest run in parallel without interruption.
  const applicable = scenarios.filter((it) => expectationOf(it, runner.name));
  const groups = [
    scenarios.filter((it) => !applicable.includes(it)),
    applicable.filter((it) => !mustRunAlone(it)),
    applicable.filter(mustRunAlone),
  ];
  for (const group of groups) {
    const runs = group.map((it) =>
      runScenario(it).catch((error: unknown) => runner.abandon(error)),
    );
    await Promise.allSettled(runs);
    runner.signal.throwIfAborted();
  }
}

function saveCommands(
  { capture, scrub }: Faultline,
  side: NamedCommand,
  scenarios: RecordedScenario[],
  { commandFor }: RunOptions,
): void {
  if (!commandFor) return;
  const commands = scenarios.map(({ id }) => [id, scrub(commandFor(side, id))] as const);
  saveRepeatCommands(capture, Object.fromEntries(commands));
}

/** Runs each side in turn. However the run ends, it reports on what was captured. */
export async function run(options: RunOptions): Promise<ScenariosResult> {
  const { sides, tries, say, signal } = options;
  const { known, fromUser } = await loadScenarios(options.profiles, options.serve);
  const offered = options.scenarios.length === 0 && fromUser.length > 0 ? fromUser : known;
  if (offered.length < known.length)
    say("Running the scenarios of --rules. Name any of the profile's own with --scenario.");
  const chosen = new Map(
    sides.map(([name]) => [name, scenariosFor(offered, options.scenarios, name)]),
  );
  const unchecked = [...chosen.values()].flat().find(({ setup }) => setup?.['check'] === true);
  if (unchecked && options.check === undefined) refuse([`${unchecked.id} needs --check COMMAND`]);
  const captures: string[] = [];
  const planned = new Set<RecordedScenario>();
  let failure: { error: unknown } | undefined;

  for (const [name, command] of sides) {
    const runner = new SideRunner(name, options);
    try {
      say(`Side ${name}`);
      const client = await runner.open(command);
      // A driver that ignored a shipped script would FAIL it. A user's own `script` may mean anything.
      const isAskedFor = offered === fromUser || options.scenarios.length > 0;
      const suitable = (chosen.get(name) ?? []).filter(
        ({ setup }) => isAskedFor || client.followsScripts || !setup?.['script'],
      );
      const { served, unserved } = servedBy(client, suitable);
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
    if (runner.proxy) {
      captures.push(runner.proxy.capture);
      saveCommands(runner.proxy, [name, command], [...planned], options);
    }
    if (failure) break;
  }

  const error = signal.aborted ? undefined : failure?.error;
  if (captures.length === 0)
    return { captures, report: undefined, passed: false, results: [], error };
  const { report, path } = await writeReports(
    captures.map((capture) => options.profiles.openCapture(capture)),
    known.filter((it) => planned.has(it)),
  );
  const cells = cellsOf(report);
  const good = cells.filter(isGood).length;
  say(
    `\n${failure ? 'The run broke off. So far, ' : ''}${good} of ${cells.length} verdicts are PASS or N/A.\nReport: ${path}, and report.html beside it`,
  );
  const results = cells.map(({ scenario, side, result, deciding: { verdict, cite } }) => ({
    scenario,
    side,
    result,
    reasons: verdict?.reasons ?? [],
    cite,
  }));
  return { captures, report: path, passed: !failure && good === cells.length, results, error };
}

/** `run`, from options as a user gives them. */
export async function runWithSettings(settings: RunSettings, host: Host): Promise<ScenariosResult> {
  const sides = sidesOf(settings);
  const tries = flagValue('--tries', countUpTo(9999), settings.tries ?? 3);
  const options = await runnerOptions(settings, host);
  const commandFor = (side: NamedCommand, scenario: string): string =>
    repeatCommand({ ...settings, sides: settings.command ? [] : [side] }, options.serve, scenario);
  return run({ ...options, sides, tries, scenarios: settings.scenarios ?? [], commandFor });
}
