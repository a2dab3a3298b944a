import { INJECTED } from '../model/records.js';
import { printable } from '../model/text.js';
import type { JudgedAttempt } from './reading.js';
import type { Report, Row } from './report.js';
import { caveats, headerFacts, originText, remarks, timingText, totalsLine } from './wording.js';

const entities: Record<string, string> = { '<': '&lt;', '>': '&gt;', '&': '&amp;', '@': '&#64;' };

/** Text that stays text in a pull request: no markup, link, formula, mention or new cell. */
function plain(text: string): string {
  return printable(text.replace(/\s+/g, ' '))
    .replace(/[\\`*[\]|~$#]|(?<![a-z\d])_|_(?![a-z\d])|:(?=\/\/)|(?<=www)\./gi, '\\$&')
    .replace(/[<>&@]/g, (found) => entities[found] ?? found);
}

function code(text: string | undefined): string {
  if (!text) return '';
  return /[`<|\\\p{Cc}]/u.test(text) ? plain(text) : `\`${printable(text)}\``;
}

const line = (cells: string[]): string => `| ${cells.join(' | ')} |\n`;
const head = (cells: string[]): string => line(cells) + line(cells.map(() => '---'));
const stack = (parts: string[]): string => parts.filter(Boolean).join('<br>');

function verdictText({ verdict, latePrompts, withheld }: JudgedAttempt): string {
  if (withheld) return 'withheld';
  if (!verdict) return 'none';
  return `**${verdict.result}**${verdict.replay ? ' (replay)' : ''}${latePrompts.length > 0 ? ' (late prompt)' : ''}`;
}

function cellText({ cells, ruledOut, withheld }: Row, side: string): string {
  const cell = cells.get(side);
  if (!cell && withheld.includes(side)) return 'withheld';
  if (!cell) return ruledOut.includes(side) ? 'N/A' : 'never run';
  const { deciding, attempts, vocabulary } = cell;
  return stack([
    `${verdictText(deciding)}${attempts > 1 ? `, of ${attempts} attempts` : ''}`,
    code(deciding.notation),
    cell.result === 'N/A' ? '' : plain(originText(deciding, vocabulary, false)),
    plain(timingText(deciding, vocabulary)),
    code(deciding.cite),
  ]);
}

export function* markdownReport(report: Report): Generator<string> {
  const { headers, sides, rows, readings } = report;
  yield `# faultline report\n\n${plain(totalsLine(report))}\n\n`;
  yield head(['Capture', ...headers.map(({ file }) => code(file))]);
  const facts = headers.map((header) => new Map(headerFacts(header)));
  for (const name of new Set(facts.flatMap((each) => [...each.keys()]))) {
    yield line([plain(name), ...facts.map((each) => plain(each.get(name) ?? ''))]);
  }
  if (rows.length > 0) {
    const legends = new Set(readings.map(({ vocabulary }) => vocabulary.legend ?? ''));
    const legend = [`A step marked \`*\` is ${INJECTED}.`, ...[...legends].map(plain)].join(' ');
    yield `\n## Scenarios\n\n${legend.trim()}\n\n`;
    yield head(['Scenario', ...sides.map(plain)]);
    for (const row of rows) {
      yield line([
        stack([plain(row.scenario), code(row.message)]),
        ...sides.map((side) => cellText(row, side)),
      ]);
    }
  }
  for (const { title, items } of caveats(report)) {
    yield `\n## ${title}\n\n${items.map((item) => `- ${plain(item)}\n`).join('')}`;
  }
  yield '\n## Every attempt\n\n';
  yield head(['Attempt', 'Scenario', 'Verdict', 'Steps', 'Origin', 'Lines', 'Remarks']);
  for (const reading of readings) {
    for (const attempt of reading.attempts()) {
      const { id, scenario = '', side = '', notation, cite } = attempt;
      const origin = originText(attempt, reading.vocabulary, reading.facts.replay === true);
      const notes = stack(
        [...remarks(attempt), timingText(attempt, reading.vocabulary)].map(plain),
      );
      yield line([
        code(id),
        plain(`${scenario} ${side}`.trim()),
        verdictText(attempt),
        code(notation),
        plain(origin),
        code(cite),
        notes,
      ]);
    }
  }
}
