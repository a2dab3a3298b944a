import { limits } from '../model/limits.js';
import { INJECTED } from '../model/records.js';
import { changesOf, type Change } from './changes.js';
import { quotesOf } from './excerpts.js';
import { fit, type Section } from './markdown-budget.js';
import {
  ATTEMPT_COLUMNS,
  attemptLine,
  excerpt,
  quotedLines,
  rowLine,
  shortfall,
  type Quotes,
} from './markdown-rows.js';
import { bullets, code, folded, head, line, plain } from './markdown-text.js';
import { cellsOf, isGood, type Report, type Row } from './report.js';
import { caveats, headerFacts, totalsLine } from './wording.js';

const titled =
  (title: string, lead = '') =>
  (body: string): string =>
    `\n## ${title}\n\n${lead}${body}`;

function conclusion(report: Report, changes: Change[]): string {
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
  const isSound = cells.length > 0 && !headers.some(({ altered }) => altered);
  return `# faultline report\n\n${isSound ? `**${plain(sentences.join(' '))}** ` : ''}${plain(totalsLine(report))}\n`;
}

function changeLine({ scenario, from, to, words }: Change, { sides }: Report): string {
  return bullets([plain(`${scenario}${sides.length > 2 ? `, ${from} to ${to}` : ''}: ${words}`)]);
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

/** Retries, and attempts with no scenario: a retry hides nothing. */
function* otherAttempts(report: Report): Generator<string> {
  const cells = cellsOf(report);
  for (const reading of report.readings) {
    const deciding = new Set(
      cells.filter((cell) => cell.reading === reading).map((cell) => cell.deciding.id),
    );
    for (const attempt of reading.attempts())
      if (!deciding.has(attempt.id)) yield attemptLine(attempt, reading);
  }
}

async function quotesFor(report: Report): Promise<Quotes> {
  const quotes: Quotes = new Map();
  for (const reading of report.readings) {
    const own = cellsOf(report).filter((cell) => cell.reading === reading);
    quotes.set(reading, await quotesOf(reading, new Set(own.flatMap(quotedLines))));
  }
  return quotes;
}

async function rowSections(report: Report, changes: Change[]): Promise<Section[]> {
  const { rows, sides, readings } = report;
  const quotes = await quotesFor(report);
  const changed = new Set(changes.map(({ scenario }) => scenario));
  const isUnchanged = ({ scenario, cells }: Row): boolean =>
    cells.size > 1 && !changed.has(scenario) && [...cells.values()].every(isGood);
  const [notable, unchanged] = [rows.filter((row) => !isUnchanged(row)), rows.filter(isUnchanged)];
  const legends = new Set(readings.map(({ vocabulary }) => plain(vocabulary.legend ?? '')));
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

/** The conclusion first, then what it rests on. It always fits a pull-request comment. */
export async function* markdownReport(report: Report): AsyncGenerator<string> {
  const changes = changesOf(report);
  const lead = conclusion(report, changes);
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
        .map(shortfall),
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
