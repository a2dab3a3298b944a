import { readRecords } from '../capture/reader.js';
import { limits } from '../model/limits.js';
import type { CaptureLine } from '../model/records.js';
import type { Embedded } from '../timeline/embedded.js';
import { escapeHtml, pageEnd, pageStart } from '../timeline/page.js';
import type { Reading } from './reading.js';
import type { Report } from './report.js';
import { caveats, headerFacts, originText, remarks, timingText, totalsLine } from './wording.js';

const LONGEST_RECORD = 4096;

/** `<` is escaped, so nothing in the data can close the element that holds it. */
const embed = (item: Embedded): string => `${JSON.stringify(item).replaceAll('<', '\\u003c')}\n`;

function slim(record: CaptureLine): CaptureLine {
  if (
    !('body' in record || 'requestBody' in record) ||
    JSON.stringify(record).length <= LONGEST_RECORD
  )
    return record;
  const left = '(too long for this page; see the capture)';
  return {
    ...record,
    ...('body' in record && { body: left }),
    ...('requestBody' in record && { requestBody: left }),
  };
}

function captureSections({ headers }: Report): string[] {
  return headers.map((header) => {
    const facts = headerFacts(header).map(
      ([name, value]) => `<dt>${escapeHtml(name)}</dt><dd>${escapeHtml(value)}</dd>`,
    );
    return `<h2>${escapeHtml(header.file)}</h2><dl>${facts.join('')}</dl>`;
  });
}

/** Each list says how long it is, and the page keeps that count in sight. */
function caveatSections(report: Report): string[] {
  return caveats(report).map(({ title, items }) => {
    const list = items.map((item) => `<li>${escapeHtml(item)}</li>`).join('');
    return `<h2 data-count="${items.length}">${escapeHtml(title)}</h2><ul>${list}</ul>`;
  });
}

async function* captureData(reading: Reading): AsyncGenerator<string> {
  yield embed({ capture: reading.name });
  let room: number = limits.timelineRecords;
  for await (const records of readRecords(reading.capture)) {
    const shown = records.filter(({ type }) => type !== 'withheld').slice(0, room);
    room -= shown.length;
    yield shown.map((record) => embed({ record: slim(record) })).join('');
    if (room > 0) continue;
    yield embed({
      notice: `Only the first ${limits.timelineRecords} records of ${reading.name} are drawn.`,
    });
    break;
  }
  for (const attempt of reading.attempts()) {
    const { id, scenario, side, notation, cite, withheld, owed } = attempt;
    const verdict = withheld ? null : attempt.verdict;
    const facts = [
      originText(attempt, reading.vocabulary, reading.facts.replay === true),
      timingText(attempt, reading.vocabulary),
      ...remarks(attempt),
      owed.length > 0 ? `still owed: ${owed.join(', ')}` : '',
    ].filter(Boolean);
    yield embed({
      judged: { id, scenario, side, notation, cite, verdict, withheld, remarks: facts },
    });
  }
}

/** The timeline, with its data inside, as one file that needs no network. `extra` is HTML for its overview, already escaped. */
export async function* htmlReport(report: Report, extra = ''): AsyncGenerator<string> {
  yield pageStart({
    title: 'faultline report',
    status: totalsLine(report),
    overview: [...caveatSections(report), extra, ...captureSections(report)].join('\n'),
  });
  yield '<script type="application/x-ndjson" id="data">\n';
  yield embed({
    order: { scenarios: report.rows.map(({ scenario }) => scenario), sides: report.sides },
  });
  for (const reading of report.readings) yield* captureData(reading);
  yield `</script>\n${pageEnd()}`;
}
