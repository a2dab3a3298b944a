import { limits } from '../model/limits.js';
import { INJECTED } from '../model/records.js';
import { changesOf, type SideChange } from './side-changes.js';
import { quotesOf } from './excerpts.js';
import { fit, type Section } from './markdown-budget.js';
import {
  ATTEMPT_COLUMNS,
  attemptLine,
  excerpt,
  quotedLines,
  rowLine,
  failureItem,
  type Quotes,
} from './markdown-rows.js';
import { bullets, code, folded, head, line, plain } from './markdown-text.js';
import { cellsOf, isGood, type Report, type Row } from './report.js';
import { caveats, headerFacts, testedLine, totalsLine } from './report-text.js';

const titled =
  (title: string, lead = '') =>
  (body: string): string =>
    `\n## ${title}\n\n${lead}${body}`;

export function testedParagraph(report: Report): string {
  const text = testedLine(report);
  return text && `\n${plain(text)}\n`;
}

function conclusion(report: Report, changes: SideChange[]): string {
  const { rows, sides, headers } = report;
  const cells = cellsOf(report);
  const bad = cells.filter((cell) => !isGood(cell)).length;
  const compared = rows.filter((row) => row.cells.size > 1).length;
  const changed = new Set(changes.map(({ scenario }) => scenario)).size;
  const sentences = [
    compared > 0 && `From ${sides.join(' to ')}, ${changed} of ${compared} rows changed.`,
    bad > 0
      ? `${bad} of ${cells.length} cells did not pass.`
      : 'Every cell shows what its side expects.',
  ].filter((sentence) => typeof sentence === 'string');
  const hasTrustedVerdicts = cells.length > 0 && !headers.some(({ altered }) => altered);
  return `# faultline report\n\n${hasTrustedVerdicts ? `**${plain(sentences.join(' '))}** ` : ''}${plain(totalsLine(report))}\n`;
}

function changeLine({ scenario, from, to, phrases }: SideChange, { sides }: Report): string {
  return bullets([
    plain(`${scenario}${sides.length > 2 ? `, ${from} to ${to}` : ''}: ${phrases.join('; ')}`),
  ]);
}

export function captureSection({ headers }: Report): Section {
  const facts = headers.map((header) => new Map(headerFacts(header)));
  const names = [...new Set(facts.flatMap((each) => [...each.keys()]))];
  return {
    what: 'facts about the captures',
    rank: 1,
    items: names.map((name) =>
      line([plain(name), ...facts.map((each) => plain(each.get(name) ?? ''))]),
    ),
    wrap: titled('Captures', head(['Capture', ...headers.map(({ file }) => code(file))])),
  };
}

/** The attempts that the table does not show: retries, and those with no scenario. */
function* otherAttempts(report: Report): Generator<string> {
  const cells = cellsOf(report);
  for (const capture of report.captures) {
    const deciding = new Set(
      cells.filter((cell) => cell.capture === capture).map((cell) => cell.deciding.id),
    );
    for (const attempt of capture.attempts())
      if (!deciding.has(attempt.id)) yield attemptLine(attempt, capture);
  }
}

async function quotesFor(report: Report): Promise<Quotes> {
  const quotes: Quotes = new Map();
  for (const capture of report.captures) {
    const own = cellsOf(report).filter((cell) => cell.capture === capture);
    quotes.set(capture, await quotesOf(capture, new Set(own.flatMap(quotedLines))));
  }
  return quotes;
}

async function rowSections(report: Report, changes: SideChange[]): Promise<Section[]> {
  const { rows, sides, captures } = report;
  const quotes = await quotesFor(report);
  const changed = new Set(changes.map(({ scenario }) => scenario));
  const isUnchanged = ({ scenario, cells }: Row): boolean =>
    cells.size > 1 && !changed.has(scenario) && [...cells.values()].every(isGood);
  const [notable, unchanged] = [rows.filter((row) => !isUnchanged(row)), rows.filter(isUnchanged)];
  const legends = new Set(captures.map(({ vocabulary }) => plain(vocabulary.legend ?? '')));
  const legend = [`A step marked \`*\` is ${INJECTED}.`, ...legends].join(' ').trim();
  const columns = head(['Scenario', ...sides.map(plain)]);
  const lines = (some: Row[]): string[] => some.map((row) => rowLine(row, sides));
  const excerpts = (some: Row[]): string[] => some.map((row) => excerpt(row, quotes));
  return [
    {
      what: 'rows',
      rank: 5,
      items: lines(notable),
      wrap: titled('Scenarios', `${legend}\n\n${columns}`),
    },
    { what: 'excerpts', rank: 8, items: excerpts(notable), wrap: (body) => body },
    {
      what: 'unchanged rows',
      rank: 7,
      items: lines(unchanged),
      wrap: (body) => folded(`Rows that did not change: ${unchanged.length}`, columns + body),
    },
    {
      what: 'excerpts of unchanged rows',
      rank: 10,
      items: excerpts(unchanged),
      wrap: (body) => folded('The lines of those rows', body),
    },
  ];
}

/** Writes the conclusion and then the evidence for it, cut to fit a pull-request comment. */
export async function* markdownReport(report: Report): AsyncGenerator<string> {
  const changes = changesOf(report);
  const lead = conclusion(report, changes) + testedParagraph(report);
  const [warnings, otherCaveats] = [true, false].map((first) =>
    caveats(report)
      .filter(({ title }) => (title === 'Warnings') === first)
      .map(({ title, items }) => ({
        what: `items of "${title}"`,
        rank: first ? 2 : 6,
        items: items.map((item) => bullets([plain(item)])),
        wrap: titled(title),
      })),
  );
  const attempts = (body: string): string => head(ATTEMPT_COLUMNS) + body;
  const sections: Section[] = [
    {
      what: 'changes',
      rank: 4,
      items: changes.map((change) => changeLine(change, report)),
      wrap: titled('What changed'),
    },
    {
      what: 'cells that did not pass',
      rank: 3,
      items: cellsOf(report)
        .filter((cell) => !isGood(cell))
        .map(failureItem),
      wrap: titled('What did not pass'),
    },
    ...(warnings ?? []),
    captureSection(report),
    ...(await rowSections(report, changes)),
    ...(otherCaveats ?? []),
    {
      what: 'other attempts',
      rank: 9,
      items: otherAttempts(report),
      wrap: (body) =>
        report.rows.length > 0
          ? folded('Other attempts', attempts(body))
          : titled('Attempts')(attempts(body)),
    },
  ];
  yield lead + fit(sections, limits.markdownCharacters - lead.length);
}
