import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { htmlReport } from '../reports/html.js';
import { markdownReport } from '../reports/markdown.js';
import { buildReport, type Report } from '../reports/report.js';
import type { RecordedScenario } from '../model/scenario.js';
import type { CaptureFile } from '../capture/reader.js';

/** Writes `report.md` and `report.html` beside the last capture, and returns the path of `report.md`. */
export async function writeReports(
  captures: CaptureFile[],
  scenarios: RecordedScenario[],
): Promise<{ report: Report; path: string }> {
  const report = await buildReport(captures, () => scenarios);
  const folder = captures.at(-1)?.directory ?? '.';
  const path = join(folder, 'report.md');
  await pipeline(markdownReport(report), createWriteStream(path));
  await pipeline(htmlReport(report), createWriteStream(join(folder, 'report.html')));
  return { report, path };
}
