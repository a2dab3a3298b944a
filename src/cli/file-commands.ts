// The subcommands that only read and write files, and start no proxy.
import { existsSync, realpathSync } from 'node:fs';
import { basename } from 'node:path';
import { harExport } from '../reports/har.js';
import { htmlReport } from '../reports/html.js';
import { jsonReport } from '../reports/json.js';
import { junitReport } from '../reports/junit.js';
import { markdownReport } from '../reports/markdown.js';
import { publishCapture } from '../reports/publish.js';
import { buildReport, cellsOf, isGood, type Report } from '../reports/report.js';
import { verifyCapture } from '../reports/verify.js';
import type { CaptureFile } from '../capture/reader.js';
import { fileSchema, type SchemaName } from '../daemon/control/schemas.js';
import { dialectOfCapture } from '../daemon/upstream-profiles.js';
import { searchReportFormats } from '../explore/report/index.js';
import { buildSearchReport, whyIncomplete } from '../explore/report/model.js';
import { findParts, type Parts } from '../explore/report/parts.js';
import { profiles } from '../integrations/profiles.js';
import { profileFiles } from '../profiles/files.js';
import { refuse } from '../rules/document.js';
import { filesUnder, loadRuleFiles } from '../rules/files.js';
import { Library } from '../rules/library.js';
import { output, say } from './terminal.js';

const reportFormats = {
  md: markdownReport,
  json: jsonReport,
  html: htmlReport,
  junit: junitReport,
};

export interface ReportFlags {
  format: keyof typeof reportFormats;
  out?: string;
  rules?: string[];
  strict?: boolean;
}

function refuseOverwrite(out: string | undefined, captures: CaptureFile[]): void {
  if (out === undefined || !existsSync(out)) return;
  const evidence = captures.flatMap(({ file, directory }) => [
    file,
    `${directory}/manifest.json`,
    `${directory}/search.json`,
    `${directory}/files/${basename(out)}`,
  ]);
  if (evidence.some((file) => existsSync(file) && realpathSync(file) === realpathSync(out))) {
    refuse([`--out: ${out} is part of the capture being read`]);
  }
}

/**
 * Groups the paths for checking. Two profiles cannot be loaded together, so if the files name several,
 * each file with a profile is a group of its own, and the other files form one more.
 */
function groupByProfile(paths: string[]): string[][] {
  const own = profileFiles(paths);
  const names = own.map(({ value }) => (typeof value === 'string' ? value : value.name));
  if (new Set(names).size <= 1) return [paths];
  const files = own.map(({ file }) => file);
  const seen = new Set<string>();
  const rest = paths
    .flatMap((path) => filesUnder(path, seen, true))
    .filter((file) => !files.includes(file));
  return [...files.map((file) => [file]), ...(rest.length > 0 ? [rest] : [])];
}

export async function check(paths: string[], flags: { profile?: string }): Promise<void> {
  const empty = paths.filter((path) => filesUnder(path, new Set(), true).length === 0);
  if (empty.length > 0) refuse(empty, (path) => `${path}: holds no .yaml, .yml or .json file`);
  for (const group of flags.profile ? [paths] : groupByProfile(paths)) {
    const profile = await profiles.choose(flags.profile, group);
    const { files, rules, scenarios, warnings } = loadRuleFiles(profile, group);
    // Only the T3 driver knows the steps of a script. It runs under these two profiles.
    if (['opencode', 'acp'].includes(profile.vocabulary.name))
      warnings.push(
        ...(await import('../integrations/t3/driver/script.js')).checkListedScripts(files),
      );
    for (const warning of warnings) say(`faultline: warning: ${warning}`);
    const counts = `${rules.size} rules and ${scenarios.size} scenarios in ${files.length} files`;
    say(`ok: ${counts}, with those of the profile ${profile.vocabulary.name}`);
  }
}

/** Returns the reason why `--strict` fails this report, if it does. */
function strictFailure(built: Report): string | undefined {
  const broken = built.headers.find(({ verified }) => verified !== 'whole');
  if (broken) return `${broken.file} is ${broken.verified}`;
  const cells = cellsOf(built);
  const bad = cells.find((cell) => !isGood(cell));
  if (bad) return `${bad.scenario} ${bad.side} is ${bad.result}`;
  return cells.length === 0 ? 'no attempt has a verdict, so nothing has passed' : undefined;
}

/** Reports on a search that `explore` made, as `explore` itself did. */
async function reportOnSearch(parts: Parts, { format, out, strict }: ReportFlags): Promise<void> {
  refuseOverwrite(out, parts.captures);
  const built = await buildSearchReport(parts);
  const alterations = built.evidence.captures.flatMap(({ alteration }) => alteration ?? []);
  for (const alteration of alterations) say(alteration);
  for (const warning of [...parts.missing, ...parts.repeated])
    say(`faultline: warning: ${warning}`);
  await output(searchReportFormats[format](built), out);
  const failure = strict && whyIncomplete(built, parts);
  if (failure) say(`faultline: --strict: ${failure}`);
  if (failure || built.findings.length > 0 || alterations.length > 0) process.exitCode = 1;
}

export async function report(paths: string[], flags: ReportFlags): Promise<void> {
  const { format, out, rules = [], strict } = flags;
  const open = (path: string): CaptureFile => profiles.openCapture(path);
  const captures = paths.map(open);
  const parts = findParts(captures, open);
  if (parts) return reportOnSearch(parts, flags);
  refuseOverwrite(out, captures);
  const built = await buildReport(
    captures,
    async (vocabulary) =>
      new Library(loadRuleFiles(await dialectOfCapture(profiles, vocabulary), rules)).scenarios,
  );
  for (const { alteration } of built.captures) if (alteration) say(alteration);
  await output(reportFormats[format](built), out);
  const failure = strict && strictFailure(built);
  if (failure) say(`faultline: --strict: ${failure}`);
  if (failure || built.totals.FAIL > 0 || built.captures.some(({ alteration }) => alteration))
    process.exitCode = 1;
}

export async function verify(path: string): Promise<void> {
  const { state, message } = await verifyCapture(profiles.openCapture(path));
  say(message);
  if (state !== 'whole') process.exitCode = 1;
}

export async function publish(
  path: string,
  { out, attempt = [] }: { out: string; attempt?: string[] },
): Promise<void> {
  const { file, lines, withheld, complete } = await publishCapture(
    profiles.openCapture(path),
    out,
    attempt,
  );
  say(
    `${file}: ${lines} lines, ${withheld} of them withheld${complete ? '' : '; incomplete, as the original is'}`,
  );
}

export async function exportHar(path: string, { out }: { out?: string }): Promise<void> {
  const capture = profiles.openCapture(path);
  refuseOverwrite(out, [capture]);
  const { state, message } = await verifyCapture(capture);
  const alteration = state === 'altered' ? message : undefined;
  if (alteration) {
    say(alteration);
    process.exitCode = 1;
  }
  await output(harExport(capture, alteration), out);
}

export async function schema(name: SchemaName, flags: { profile?: string }): Promise<void> {
  const profile = await profiles.choose(flags.profile, []);
  await output([`${JSON.stringify(fileSchema(name, profile), null, 2)}\n`]);
}
