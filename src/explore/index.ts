import { createWriteStream, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { stringify } from 'yaml';
import { htmlReport } from '../reports/html.js';
import { captureSection } from '../reports/markdown.js';
import { buildReport } from '../reports/report.js';
import { errorFacts, FaultlineError } from '../model/errors.js';
import type { RecordedScenario } from '../model/scenario.js';
import type { Faultline } from '../daemon/start.js';
import { SideRunner, type RunnerOptions } from '../runner/side-runner.js';
import { loadScenarios, type RunResult } from '../runner/run.js';
import { namedScenarios } from '../runner/selection.js';
import { Explorer } from './explorer.js';
import { Prober } from './prober.js';
import { countsOf, storyAsHtml, storyAsMarkdown, storyOf } from './report.js';
import { Sightings } from './sightings.js';
import { sentenceOf } from './symptoms.js';

export interface ExploreOptions extends RunnerOptions {
  side: [name: string, command: string];
  /** The scenario whose message and set-up every attempt has. */
  scenario: string | undefined;
  depth: number;
  budgetMs: number;
  /** The command that runs one scenario of a rule file on this same client. */
  repeat(file: string, scenario: string): string;
}

export interface ExploreResult extends RunResult {
  tried?: number;
  skipped?: number;
  findings?: { kind: string; scenario: string; cite: string; description: string }[];
  /** The path of a rule file in which each finding is a scenario. */
  scenarios?: string;
}

/** Only its message and set-up: a run with no fault has none of its rules. */
async function baseScenario({
  profiles,
  serve,
  scenario,
}: ExploreOptions): Promise<RecordedScenario> {
  const [named] = namedScenarios(
    (await loadScenarios(profiles, serve)).known,
    scenario === undefined ? [] : [scenario],
  );
  return { id: named?.id ?? 'explore', message: named?.message, setup: named?.setup };
}

async function writeResults(
  explorer: Explorer,
  { capture, scrub }: Faultline,
  options: ExploreOptions,
): Promise<ExploreResult> {
  const { profile, rules = [] } = options.serve;
  const { declaration, vocabulary } = await options.profiles.choose(profile, rules);
  const found = explorer.findings.all;
  const [report, scenarios] = [join(capture, 'report.md'), join(capture, 'findings.yaml')];
  const file = {
    profile: declaration ?? vocabulary.name,
    scenarios: found.map(({ scenario }) => scenario),
  };
  writeFileSync(scenarios, stringify(file, { aliasDuplicateObjects: false }));

  const story = storyOf(explorer, (id) => scrub(options.repeat(scenarios, id)));
  const opened = options.profiles.openCapture(capture);
  const built = await buildReport([opened], () => []);
  writeFileSync(report, storyAsMarkdown(story, captureSection(built), opened.file));
  await pipeline(
    htmlReport(built, storyAsHtml(story)),
    createWriteStream(join(capture, 'report.html')),
  );
  const warnings = story.lists.find(({ title }) => title === 'Warnings')?.items ?? [];
  const told = story.findings.map(({ title, sentence }) => `  ${title}: ${sentence}`);
  options.say(
    ['', story.headline, ...told, ...warnings, `Report: ${report}, and report.html beside it`].join(
      '\n',
    ),
  );

  const findings = found.map(({ symptom, scenario, probe }) => ({
    kind: symptom.kind,
    scenario: scenario.id,
    cite: probe.summary.cite,
    description: sentenceOf(symptom),
  }));
  return {
    captures: [capture],
    report,
    passed: found.length === 0,
    ...countsOf(explorer),
    findings,
    scenarios,
  };
}

/** Looks for one client's bugs, and reports on whatever was tried, however the search ends. */
export async function explore(options: ExploreOptions): Promise<ExploreResult> {
  const {
    side: [name, command],
    depth,
    patienceMs,
    say,
    signal,
  } = options;
  const deadline = performance.now() + options.budgetMs;
  const base = await baseScenario(options);
  const sightings = new Sightings();
  const runner = new SideRunner(name, {
    ...options,
    serve: { ...options.serve, onRecord: sightings.onRecord },
  });
  let explorer: Explorer | undefined;
  let failure: unknown;
  try {
    const client = await runner.open(command);
    const obstacle = client.cannot?.(base);
    if (obstacle) throw new FaultlineError('invalid', `cannot explore ${base.id}: ${obstacle}`);
    explorer = new Explorer(new Prober(runner, client, sightings, base), {
      depth,
      deadline,
      patienceMs,
      say,
    });
    await explorer.explore();
  } catch (error) {
    failure = error;
  }
  await runner.close().catch((error: unknown) => (failure ??= error));
  const error = signal.aborted ? undefined : failure;
  if (!explorer || !runner.proxy) return { captures: [], report: undefined, passed: false, error };
  // A search that its upstream's death cut short has not shown the client to be sound.
  const { lost, isUpstreamDown } = explorer.health;
  if (failure)
    explorer.health.lost ??= signal.aborted
      ? 'it was interrupted'
      : runner.proxy.scrub(errorFacts(failure).message);
  const result = await writeResults(explorer, runner.proxy, options);
  return {
    ...result,
    error: error ?? (isUpstreamDown && lost ? new FaultlineError('failed', lost) : undefined),
  };
}
