import { printable } from '../model/text.js';
import { citation } from './citations.js';
import { cellsOf, type Report } from './report.js';
import { remarks } from './report-text.js';

interface Case {
  suite: string;
  name: string;
  problem?: { tag: 'failure' | 'error' | 'skipped'; type: string; message: string };
  output: string;
}

const tags = {
  FAIL: 'failure',
  INSUFFICIENT: 'error',
  PENDING: 'error',
  'N/A': 'skipped',
} as const;

function xml(text: string): string {
  return printable(text)
    .replace(/[\p{Cs}\ufffe\uffff]/gu, '\ufffd')
    .replace(/[&<>"']/g, (found) => `&#${found.charCodeAt(0)};`);
}

function casesOf(report: Report): Case[] {
  const cells = cellsOf(report).map(({ scenario, side, result, deciding, capture }): Case => {
    const message = remarks(deciding).join('; ');
    return {
      suite: side,
      name: scenario,
      problem: result === 'PASS' ? undefined : { tag: tags[result], type: result, message },
      output: `${deciding.notation} ${citation(capture.name, deciding.lines)}`.trim(),
    };
  });
  // No build may go green on a capture that does not verify.
  const broken = report.headers
    .filter(({ verified }) => verified !== 'whole')
    .map(({ file, verified, warnings }): Case => ({
      suite: 'captures',
      name: file,
      problem: { tag: 'error', type: verified, message: warnings.join('; ') },
      output: '',
    }));
  return [...broken, ...cells];
}

function counts(cases: Case[]): string {
  const count = (tag: string): number => cases.filter(({ problem }) => problem?.tag === tag).length;
  return `tests="${cases.length}" failures="${count('failure')}" errors="${count('error')}" skipped="${count('skipped')}"`;
}

/** A suite for each side, and a test for each of its cells. */
export function* junitReport(report: Report): Generator<string> {
  const all = casesOf(report);
  yield `<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="faultline" ${counts(all)}>\n`;
  for (const suite of new Set(all.map((each) => each.suite))) {
    const cases = all.filter((each) => each.suite === suite);
    yield `  <testsuite name="${xml(suite)}" ${counts(cases)}>\n`;
    for (const { name, problem, output } of cases) {
      yield `    <testcase classname="${xml(suite)}" name="${xml(name)}">\n`;
      const type = problem?.tag === 'skipped' ? '' : ` type="${problem?.type}"`;
      if (problem) yield `      <${problem.tag}${type} message="${xml(problem.message)}"/>\n`;
      yield `      <system-out>${xml(output)}</system-out>\n    </testcase>\n`;
    }
    yield '  </testsuite>\n';
  }
  yield '</testsuites>\n';
}
