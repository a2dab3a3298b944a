import { limits } from '../../model/limits.js';
import { detailsAsMarkdown } from '../../reports/details.js';
import { fit, type Section } from '../../reports/markdown-budget.js';
import { bullets, code, head, line, plain } from '../../reports/markdown-text.js';
import { captureSection, testedParagraph } from '../../reports/markdown.js';
import { titleOf, type Grid } from './grid.js';
import {
  findingDetails,
  TO_JUDGE_EXPLANATION,
  type OtherFault,
  type ReportedFinding,
  type SearchReport,
} from './model.js';
import type { ReportedTrial } from './trials.js';

const MAX_OTHER_FAULTS = 20;

const LEGEND =
  'In the grid, "same" is the fault-free result and "failed" is a visible failure: neither is a finding. An empty cell is a fault that cannot happen there, or is the same as another.';

function otherFaultText({ when, cite, scenario }: OtherFault): string {
  const where = [code(cite), scenario && `scenario ${code(scenario)}`].filter(Boolean).join(', ');
  return `  - ${plain(when)}${where && ` (${where})`}\n`;
}

function findingText(finding: ReportedFinding): string {
  const { number, scenario, description, severity, meaning, cite, otherFaults } = finding;
  const more = otherFaults.length - MAX_OTHER_FAULTS;
  return [
    `\n### ${number}. ${plain(scenario)}\n\n**${plain(description)}**\n\n`,
    `- Severity: ${severity}. ${plain(meaning)}\n- Evidence: ${code(cite)}\n`,
    detailsAsMarkdown(findingDetails(finding)),
    otherFaults.length > 0 ? '- The same was seen when:\n' : '',
    ...otherFaults.slice(0, MAX_OTHER_FAULTS).map(otherFaultText),
    more > 0 ? `  - and under ${more} more faults, which the grid shows\n` : '',
  ].join('');
}

/** For example "same (L12)" or "STUCK, finding 1 (client-job2:L40)". The trial starts at that line. */
function cellText(trial: ReportedTrial | null, mainCapture: string): string {
  if (!trial?.cite) return trial?.label ?? '';
  const start = trial.cite.replace(`${mainCapture}:`, '').replace(/\.ndjson(?=:)|-L\d+$/g, '');
  const findings = trial.findings.map((number) => `, finding ${number}`).join('');
  return `${trial.label}${findings} (${start})`;
}

function gridSection(grid: Grid, mainCapture: string): Section {
  return {
    what: 'rows',
    rank: 3,
    items: grid.rows.map(({ place, cells }) =>
      line([place, ...cells.map((cell) => cellText(cell, mainCapture))].map(plain)),
    ),
    wrap: (body) => `\n## ${titleOf(grid)}\n\n${head([grid.noun, ...grid.faults])}${body}`,
  };
}

function listSection(title: string, rank: number, items: string[], lead = ''): Section {
  return {
    what: `items of "${title}"`,
    rank,
    items: items.map((item) => bullets([plain(item)])),
    wrap: (body) => `\n## ${title}\n\n${lead}${body}`,
  };
}

/** If the report is too long, the sections with the highest rank are shortened first. */
export function* markdownSearchReport(report: SearchReport): Generator<string> {
  const { headline, warnings, findings, grids, trials, notes, evidence } = report;
  const mainCapture = evidence.captures[0]?.source.name ?? '';
  const lead = `# faultline explore\n\n**${plain(headline)}**\n${testedParagraph(evidence)}`;
  const withResult = (wanted: ReportedTrial['result']): ReportedTrial[] =>
    trials.filter(({ result }) => result === wanted);
  const toJudge = withResult('to judge').map(({ sentence, cite }) => `${sentence} See ${cite}.`);
  const lineNote = `A cell gives the first line of its trial, in ${mainCapture} unless it names another capture.`;
  const sections: Section[] = [
    listSection('Warnings', 0, warnings),
    {
      what: 'findings',
      rank: 0,
      items: findings.map(findingText),
      wrap: (body) => `\n## Findings\n${body}`,
    },
    listSection('For you to judge', 2, toJudge, `${TO_JUDGE_EXPLANATION}\n\n`),
    ...grids.map((grid) => gridSection(grid, mainCapture)),
    listSection(
      'Not tried, or skipped',
      4,
      withResult('skipped').map(({ sentence }) => sentence),
    ),
    listSection('How to read this', 2, [...notes, LEGEND, lineNote]),
    captureSection(evidence),
  ];
  yield lead + fit(sections, limits.markdownCharacters - lead.length);
}
