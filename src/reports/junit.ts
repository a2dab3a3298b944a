/**
 * Writes a report as JUnit XML, with a test suite for each side and a test case for each cell.
 *
 * The format has no standard, so this keeps to what two strict readers accept. Jenkins's
 * junit-10.xsd allows no `skipped` count on the root, and at most three decimals in a time.
 * dorny/test-reporter needs a time on every level, and text inside each failure and error.
 */
import { printable } from '../model/text.js';
import { citation } from './citations.js';
import { detailsAsLines } from './details.js';
import { failureDetails } from './failures.js';
import type { JudgedAttempt } from './judged-capture.js';
import { outcomeText, remarks } from './report-text.js';
import { cellsOf, type Report } from './report.js';

interface Problem {
  tag: 'failure' | 'error' | 'skipped';
  type: string;
  message: string;
  /** Lines of text that follow the message inside the element. */
  details: string[];
}

export interface TestCase {
  suite: string;
  name: string;
  durationMs: number;
  problem?: Problem;
  output: string;
}

const tags = {
  FAIL: 'failure',
  INSUFFICIENT: 'error',
  PENDING: 'error',
  'N/A': 'skipped',
} as const;

/** Some characters are illegal in XML even when escaped, so they are replaced. */
function escapeXml(text: string): string {
  return printable(text)
    .replace(/[\p{Cs}\ufffe\uffff]/gu, '\ufffd')
    .replace(/[&<>"']/g, (found) => `&#${found.charCodeAt(0)};`);
}

function expectedAndActual(attempt: JudgedAttempt): string[] {
  const actual = [attempt.notation || 'no step', outcomeText(attempt)].filter(Boolean).join('; ');
  return [`Expected: ${attempt.expected || 'nothing'}`, `Came: ${actual}`];
}

function cellCases(report: Report): TestCase[] {
  return cellsOf(report).map(({ scenario, side, result, deciding, capture, failure }) => {
    const cited = citation(capture.name, deciding.lines);
    const message = remarks(deciding).join('; ') || result;
    const details =
      result === 'N/A'
        ? []
        : [
            ...expectedAndActual(deciding),
            `At: ${cited}`,
            ...detailsAsLines(failureDetails(failure)),
          ];
    return {
      suite: side,
      name: scenario,
      durationMs: deciding.durationMs,
      problem:
        result === 'PASS' ? undefined : { tag: tags[result], type: result, message, details },
      output: `${deciding.notation} ${cited}`.trim(),
    };
  });
}

/** A capture that does not verify is an error, so that no build can pass on it. */
export function unverifiedCaptureCases({ headers }: Report): TestCase[] {
  return headers
    .filter(({ verified }) => verified !== 'whole')
    .map(({ file, verified, warnings }) => ({
      suite: 'captures',
      name: file,
      durationMs: 0,
      problem: {
        tag: 'error',
        type: verified,
        message: warnings.join('; ') || verified,
        details: [],
      },
      output: '',
    }));
}

function count(cases: TestCase[], tag: Problem['tag']): number {
  return cases.filter(({ problem }) => problem?.tag === tag).length;
}

function timeAttribute(cases: TestCase[]): string {
  const totalMs = cases.reduce((sum, { durationMs }) => sum + Math.round(durationMs), 0);
  return `time="${(totalMs / 1000).toFixed(3)}"`;
}

function countAttributes(cases: TestCase[]): string {
  return `tests="${cases.length}" failures="${count(cases, 'failure')}" errors="${count(cases, 'error')}"`;
}

function problemElement({ tag, type, message, details }: Problem): string {
  const typeAttribute = tag === 'skipped' ? '' : ` type="${type}"`;
  const text = [message, ...details].map(escapeXml).join('\n');
  return `<${tag}${typeAttribute} message="${escapeXml(message)}">${text}</${tag}>`;
}

export function junitReport(report: Report): Generator<string> {
  return junitXml([...unverifiedCaptureCases(report), ...cellCases(report)]);
}

export function* junitXml(all: TestCase[]): Generator<string> {
  yield '<?xml version="1.0" encoding="UTF-8"?>\n';
  yield `<testsuites name="faultline" ${countAttributes(all)} ${timeAttribute(all)}>\n`;
  for (const suite of new Set(all.map((each) => each.suite))) {
    const cases = all.filter((each) => each.suite === suite);
    const counts = `${countAttributes(cases)} skipped="${count(cases, 'skipped')}"`;
    yield `  <testsuite name="${escapeXml(suite)}" ${counts} ${timeAttribute(cases)}>\n`;
    for (const testCase of cases) {
      const { name, problem, output } = testCase;
      yield `    <testcase classname="${escapeXml(suite)}" name="${escapeXml(name)}" ${timeAttribute([testCase])}>\n`;
      if (problem) yield `      ${problemElement(problem)}\n`;
      yield `      <system-out>${escapeXml(output)}</system-out>\n    </testcase>\n`;
    }
    yield '  </testsuite>\n';
  }
  yield '</testsuites>\n';
}
