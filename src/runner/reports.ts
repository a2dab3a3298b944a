import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { htmlReport } from '../reports/html.js';
import { markdownReport } from '../reports/markdown.js';
import { buildReport, type Report } from '../reports/report.js';
import type { RecordedScenario } from '../model/scenario.js';
import { openCapture } from '../profiles/catalogue.js';

/** Writes `report.md` and `report.html` beside the last capture, and gives the first one's path. */
export async function writeReports(
  captures: string[],
  scenarios: RecordedScenario[],
): Promise<{ report: Report; path: string }> {
  const report = await buildReport(captures.map(openCapture), () => scenarios);
  const folder = captures.at(-1) ?? '.';
  const path = join(folder, 'report.md');
  await pipeline(markdownReport(report), createWriteStream(path));
  await pipeline(htmlReport(report), createWriteStream(join(folder, 'report.html')));
  return { report, path };
}
