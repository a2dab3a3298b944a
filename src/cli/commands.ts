import { existsSync, realpathSync } from 'node:fs';
import { harExport } from '../audit/har.js';
import { htmlReport } from '../audit/html.js';
import { jsonReport } from '../audit/json.js';
import { markdownReport } from '../audit/markdown.js';
import { publishCapture } from '../audit/publish.js';
import { buildReport } from '../audit/report.js';
import { verifyCapture } from '../audit/verify.js';
import { locateCapture, type CaptureFile } from '../capture/reader.js';
import { fileSchema, type SchemaName } from '../control/schemas.js';
import { refuse } from '../rules/document.js';
import { filesUnder, loadRuleFiles } from '../rules/files.js';
import { Library } from '../rules/library.js';
import { onStopSignal, output, say } from './terminal.js';

const reportFormats = { md: markdownReport, json: jsonReport, html: htmlReport };

export interface ReportFlags {
  format: keyof typeof reportFormats;
  out?: string;
  rules?: string[];
}

export interface DemoFlags {
  opencode?: string;
  captures: string;
}

function refuseOverwrite(out: string | undefined, captures: CaptureFile[]): void {
  if (out === undefined || !existsSync(out)) return;
  const evidence = captures.flatMap(({ file, directory }) => [file, `${directory}/manifest.json`]);
  if (evidence.some((file) => existsSync(file) && realpathSync(file) === realpathSync(out))) {
    refuse([`--out: ${out} is part of the capture being read`]);
  }
}

export function check(paths: string[]): void {
  const { files, rules, scenarios, warnings } = loadRuleFiles(paths);
  const empty = paths.filter((path) => filesUnder(path, new Set(), true).length === 0);
  if (empty.length > 0) refuse(empty, (path) => `${path}: holds no .yaml, .yml or .json file`);
  for (const warning of warnings) say(`faultline: warning: ${warning}`);
  say(
    `ok: ${rules.size} rules and ${scenarios.size} scenarios in ${files.length} files, the shipped ones included`,
  );
}

export async function report(
  paths: string[],
  { format, out, rules = [] }: ReportFlags,
): Promise<void> {
  refuseOverwrite(out, paths.map(locateCapture));
  const built = await buildReport(paths, new Library(loadRuleFiles(rules)).scenarios);
  await output(reportFormats[format](built), out);
  if (built.totals.FAIL > 0) process.exitCode = 1;
}

export async function verify(path: string): Promise<void> {
  const { state, message } = await verifyCapture(locateCapture(path));
  say(message);
  if (state !== 'whole') process.exitCode = 1;
}

export async function publish(
  path: string,
  { out, attempt = [] }: { out: string; attempt?: string[] },
): Promise<void> {
  const { file, lines, withheld, complete } = await publishCapture(
    locateCapture(path),
    out,
    attempt,
  );
  say(
    `${file}: ${lines} lines, ${withheld} of them withheld${complete ? '' : '; incomplete, as the original is'}`,
  );
}

export async function exportHar(path: string, { out }: { out?: string }): Promise<void> {
  const capture = locateCapture(path);
  refuseOverwrite(out, [capture]);
  await output(harExport(capture), out);
}

export async function schema(name: SchemaName): Promise<void> {
  await output([`${JSON.stringify(fileSchema(name), null, 2)}\n`]);
}

export async function demo(flags: DemoFlags): Promise<void> {
  const { runDemo } = await import('../demo/demo.js');
  const stop = new AbortController();
  onStopSignal(() => stop.abort());
  const passed = await runDemo({ ...flags, say, signal: stop.signal });
  process.exitCode = stop.signal.aborted ? 130 : passed ? 0 : 1;
}
