/**
 * Reports on a search, in two steps:
 *
 * 1. `conclusions.ts` turns the search's result into plain data, which is saved beside the main
 *    capture (`saved-search.ts`).
 * 2. `model.ts` builds the report from that data and the captures, for one search or for all the
 *    shards of one (`parts.ts`). `markdown.ts`, `html.ts` and `data-formats.ts` lay it out.
 *
 * `explore` takes both steps, and `faultline report` takes the second again.
 */
import { createWriteStream, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { stringify } from 'yaml';
import type { CaptureFile } from '../../capture/reader.js';
import type { Faultline } from '../../daemon/start.js';
import type { RunnerOptions } from '../../runner/side-runner.js';
import type { ConfirmedViolation, SearchResult } from '../result.js';
import { conclusionsOf } from './conclusions.js';
import { jsonSearchReport, junitSearchReport } from './data-formats.js';
import { htmlSearchReport } from './html.js';
import { markdownSearchReport } from './markdown.js';
import { buildSearchReport, type SearchReport } from './model.js';
import { saveSearch } from './saved-search.js';

export const searchReportFormats = {
  md: markdownSearchReport,
  html: htmlSearchReport,
  json: jsonSearchReport,
  junit: junitSearchReport,
};

export interface ReportOptions extends Pick<RunnerOptions, 'profiles' | 'serve' | 'say'> {
  /** Returns the command that runs one scenario of a rule file on the same client, redacted. */
  repeatCommand(file: string, scenario: string): string;
}

export interface ReportPaths {
  report: string;
  /** A rule file with one scenario for each finding. */
  scenarios: string;
  /** A rule file with the scenarios that show the same bugs under other faults. */
  related: string;
}

async function writeScenarios(
  path: string,
  confirmed: ConfirmedViolation[],
  { profiles, serve }: ReportOptions,
  hasNamedUpstreams: boolean,
): Promise<void> {
  const { declaration, vocabulary } = await profiles.choose(serve.profile, serve.rules ?? []);
  const file = {
    // Named upstreams get their profiles from the flags, as they did in the search.
    profile: hasNamedUpstreams ? undefined : (declaration ?? vocabulary.name),
    scenarios: confirmed.map(({ scenario }) => scenario),
  };
  writeFileSync(path, stringify(file, { aliasDuplicateObjects: false }));
}

function terminalSummary({ headline, findings, warnings }: SearchReport, path: string): string {
  return [
    '',
    headline,
    ...findings.map(({ scenario, description }) => `  ${scenario}: ${description}`),
    // The rest of a long warning, such as the client's stderr, is printed with the error.
    ...warnings.map((warning) => warning.split('\n', 1)[0]),
    `Report: ${path}, and report.html beside it`,
  ].join('\n');
}

/** Writes every file into the folder of the first proxy's capture. */
export async function writeReport(
  result: SearchResult,
  proxies: Faultline[],
  options: ReportOptions,
): Promise<ReportPaths> {
  const captures = proxies.map(({ capture }) => options.profiles.openCapture(capture));
  const [{ directory }, ...others] = captures as [CaptureFile, ...CaptureFile[]];
  const paths = {
    report: join(directory, 'report.md'),
    scenarios: join(directory, 'findings.yaml'),
    related: join(directory, 'related.yaml'),
  };
  const hasNamedUpstreams = Object.keys(options.serve.upstreams ?? {}).length > 0;
  const related = result.findings.flatMap((finding) => finding.related);
  await writeScenarios(paths.scenarios, result.findings, options, hasNamedUpstreams);
  if (related.length > 0) await writeScenarios(paths.related, related, options, hasNamedUpstreams);

  const commandFor = (id: string): string => {
    const isRelated = related.some(({ scenario }) => scenario.id === id);
    return options.repeatCommand(isRelated ? paths.related : paths.scenarios, id);
  };
  const folders = others.map((other) => basename(other.directory));
  const search = conclusionsOf(result, folders, commandFor);
  saveSearch(directory, search);

  const report = await buildSearchReport({
    searches: [search],
    captures,
    missing: [],
    repeated: [],
  });
  for (const format of ['md', 'html', 'json'] as const) {
    const file = createWriteStream(join(directory, `report.${format}`));
    await pipeline(searchReportFormats[format](report), file);
  }
  options.say(terminalSummary(report, paths.report));
  return paths;
}
