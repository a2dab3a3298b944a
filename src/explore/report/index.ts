// Writes what a search found. `model.ts` decides what the report says, and `markdown.ts` and
// `html.ts` lay that out. Every file goes into the capture's directory.
import { createWriteStream, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { stringify } from 'yaml';
import type { CaptureFile } from '../../capture/reader.js';
import type { Faultline } from '../../daemon/start.js';
import { htmlReport } from '../../reports/html.js';
import { captureSection } from '../../reports/markdown.js';
import { buildReport } from '../../reports/report.js';
import type { RunnerOptions } from '../../runner/side-runner.js';
import type { SearchResult } from '../result.js';
import { renderHtml } from './html.js';
import { renderMarkdown } from './markdown.js';
import { buildReportModel, type ReportModel } from './model.js';

export interface ReportOptions extends Pick<RunnerOptions, 'profiles' | 'serve' | 'say'> {
  /** Returns the command that runs one scenario of a rule file on the same client, redacted. */
  repeatCommand(file: string, scenario: string): string;
}

/** Writes a rule file with one scenario for each finding. */
async function writeScenarios(
  path: string,
  { findings }: SearchResult,
  { profiles, serve }: ReportOptions,
  hasNamedUpstreams: boolean,
): Promise<void> {
  const { declaration, vocabulary } = await profiles.choose(serve.profile, serve.rules ?? []);
  const file = {
    // Named upstreams get their profiles from the flags, as they did in the search.
    profile: hasNamedUpstreams ? undefined : (declaration ?? vocabulary.name),
    scenarios: findings.map(({ scenario }) => scenario),
  };
  writeFileSync(path, stringify(file, { aliasDuplicateObjects: false }));
}

function terminalSummary({ headline, findings, warnings }: ReportModel, report: string): string {
  return [
    '',
    headline,
    ...findings.map(({ title, sentence }) => `  ${title}: ${sentence}`),
    ...warnings,
    `Report: ${report}, and report.html beside it`,
  ].join('\n');
}

/** Returns the paths of the Markdown report and of the rule file. */
export async function writeReport(
  result: SearchResult,
  proxies: Faultline[],
  options: ReportOptions,
): Promise<{ report: string; scenarios: string }> {
  const captures = proxies.map(({ capture }) => options.profiles.openCapture(capture));
  const [{ directory, file }] = captures as [CaptureFile];
  const report = join(directory, 'report.md');
  const scenarios = join(directory, 'findings.yaml');
  await writeScenarios(scenarios, result, options, proxies[0]?.upstreams !== undefined);

  const model = buildReportModel(result, (id) => options.repeatCommand(scenarios, id));
  const captureReport = await buildReport(captures, () => []);
  writeFileSync(report, renderMarkdown(model, captureSection(captureReport), file));
  await pipeline(
    htmlReport(captureReport, renderHtml(model)),
    createWriteStream(join(directory, 'report.html')),
  );
  options.say(terminalSummary(model, report));
  return { report, scenarios };
}
