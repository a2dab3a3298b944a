import { readRecords } from '../capture/reader.js';
import { limits } from '../model/limits.js';
import type { CaptureLine } from '../model/records.js';
import type { Embedded } from '../timeline/embedded.js';
import { escapeHtml, pageEnd, pageStart } from '../timeline/page.js';
import { detailsAsHtml } from './details.js';
import { failureDetails } from './failures.js';
import type { JudgedCapture } from './judged-capture.js';
import { cellsOf, type Report } from './report.js';
import {
  caveats,
  headerFacts,
  originText,
  remarks,
  testedLine,
  timingText,
  totalsLine,
} from './report-text.js';
import { changesOf } from './side-changes.js';

const MAX_RECORD_LENGTH = 4096;

/** `<` is escaped, so nothing in the data can close the element that holds it. */
const embed = (item: Embedded): string => `${JSON.stringify(item).replaceAll('<', '\\u003c')}\n`;

function withoutLongBodies(record: CaptureLine): CaptureLine {
  if (
    !('body' in record || 'requestBody' in record) ||
    JSON.stringify(record).length <= MAX_RECORD_LENGTH
  )
    return record;
  const placeholder = '(too long for this page; see the capture)';
  return {
    ...record,
    ...('body' in record && { body: placeholder }),
    ...('requestBody' in record && { requestBody: placeholder }),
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

/** The page's script reads `data-count` to make a link to each list, with its length. */
function caveatSections(report: Report): string[] {
  return caveats(report).map(({ title, items }) => {
    const list = items.map((item) => `<li>${escapeHtml(item)}</li>`).join('');
    return `<h2 data-count="${items.length}">${escapeHtml(title)}</h2><ul>${list}</ul>`;
  });
}

function failureSections(report: Report): string[] {
  const failures = cellsOf(report).flatMap(({ scenario, side, result, failure }) => {
    if (!failure) return [];
    const details = detailsAsHtml(failureDetails(failure));
    return `<h3>${escapeHtml(`${scenario}, ${side}: ${result}`)}</h3><dl class="failure">${details}</dl>`;
  });
  const heading = `<h2 data-count="${failures.length}">What did not pass</h2>`;
  return failures.length > 0 ? [heading, ...failures] : [];
}

/** A view that the page opens on, in front of the timeline. */
export interface FrontPage {
  title: string;
  headline: string;
  /** HTML, which must be escaped already. */
  summary: string;
  /** What the timeline says about attempts, by their citations. */
  descriptions: Map<string, string>;
}

async function* captureData(capture: JudgedCapture, front?: FrontPage): AsyncGenerator<string> {
  yield embed({ capture: capture.name });
  let room: number = limits.timelineRecords;
  for await (const records of readRecords(capture.source)) {
    const shown = records.filter(({ type }) => type !== 'withheld').slice(0, room);
    room -= shown.length;
    yield shown.map((record) => embed({ record: withoutLongBodies(record) })).join('');
    if (room > 0) continue;
    yield embed({
      notice: `Only the first ${limits.timelineRecords} records of ${capture.name} are drawn.`,
    });
    break;
  }
  for (const attempt of capture.attempts()) {
    const { id, scenario, side, notation, cite, withheld, owed } = attempt;
    const verdict = withheld ? null : attempt.verdict;
    const description = front?.descriptions.get(cite);
    const facts = [
      originText(attempt, capture.vocabulary, capture.facts.replay === true),
      timingText(attempt, capture.vocabulary),
      ...remarks(attempt),
      owed.length > 0 ? `still owed: ${owed.join(', ')}` : '',
    ].filter(Boolean);
    yield embed({
      judged: {
        id,
        scenario,
        side,
        notation,
        cite,
        verdict,
        withheld,
        remarks: facts,
        description,
      },
    });
  }
}

/** Writes the timeline as one offline file with its data inside. */
export async function* htmlReport(report: Report, front?: FrontPage): AsyncGenerator<string> {
  const failures = front ? [] : failureSections(report);
  const tested = testedLine(report);
  const lead = tested && `<p>${escapeHtml(tested)}</p>\n`;
  yield pageStart({
    title: front?.title ?? 'faultline report',
    status: front?.headline ?? totalsLine(report),
    summary: front && lead + front.summary,
    overview:
      lead + [...caveatSections(report), ...failures, ...captureSections(report)].join('\n'),
  });
  yield '<script type="application/x-ndjson" id="data">\n';
  yield embed({
    order: { scenarios: report.rows.map(({ scenario }) => scenario), sides: report.sides },
  });
  for (const { scenario, from, to, phrases } of changesOf(report)) {
    const sides = report.sides.length > 2 ? `${from} to ${to}: ` : '';
    for (const phrase of phrases) yield embed({ change: { scenario, text: sides + phrase } });
  }
  for (const capture of report.captures) yield* captureData(capture, front);
  yield `</script>\n${pageEnd()}`;
}
