import { showValue } from '../verdicts/compare-facts.js';
import { citation } from './citations.js';
import { bullets, code, fenced, folded, line, plain, stack } from './markdown-text.js';
import type { JudgedAttempt, Reading } from './reading.js';
import type { Cell, Row } from './report.js';
import { originText, remarks, timingText } from './wording.js';

const MOST_QUOTED = 30;
const LONGEST_SHOWN = 600;

export type Quotes = Map<Reading, Map<number, string>>;

const cut = (text = ''): string =>
  text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text;

function verdictText({ verdict, latePrompts, withheld }: JudgedAttempt): string {
  if (withheld) return 'withheld';
  if (!verdict) return 'none';
  return `**${verdict.result}**${verdict.replay ? ' (replay)' : ''}${latePrompts.length > 0 ? ' (late prompt)' : ''}`;
}

const cited = ({ name }: Reading, { lines }: JudgedAttempt): string => code(citation(name, lines));

function cellText({ cells, ruledOut, withheld }: Row, side: string): string {
  const cell = cells.get(side);
  if (!cell && withheld.includes(side)) return 'withheld';
  if (!cell) return ruledOut.includes(side) ? 'N/A' : 'never run';
  const { deciding, attempts, reading } = cell;
  const { outcome, evidence } = deciding;
  const ending = outcome && outcome.status !== 'completed' ? `, ${plain(outcome.status)}` : '';
  return stack([
    `${verdictText(deciding)}${attempts > 1 ? `, of ${attempts} attempts` : ''}${ending}`,
    code(cut(deciding.notation)),
    cell.result === 'N/A' ? '' : plain(originText(deciding, reading.vocabulary, false)),
    plain(timingText(deciding, reading.vocabulary)),
    cited(reading, deciding),
    ...evidence.map(({ file }) => code(file?.path)),
  ]);
}

export function rowLine(row: Row, sides: string[]): string {
  const title = stack([plain(row.scenario), code(cut(row.message))]);
  return line([title, ...sides.map((side) => cellText(row, side))]);
}

/** A cell that did not pass: why, what was expected, and what came. */
export function shortfall(cell: Cell & { scenario: string; side: string }): string {
  const { deciding, reading, scenario, side, result } = cell;
  const { notation, outcome, expected } = deciding;
  const got = outcome && `outcome ${outcome.status} ${showValue(outcome.text)}`;
  const came = [cut(notation) || 'no step', got].filter(Boolean).join('; ');
  const details = [
    `Expected: ${code(cut(expected)) || 'nothing'}`,
    `Came: ${code(came)}, at ${cited(reading, deciding)}`,
  ];
  const title = `**${plain(scenario)}, ${plain(side)}: ${result}.** ${plain(cut(remarks(deciding).join('; ')))}`;
  return `- ${title}\n${bullets(details).replace(/^-/gm, '  -')}`;
}

export function quotedLines({ deciding }: Cell): number[] {
  return deciding.lines.slice(0, MOST_QUOTED);
}

export function excerpt({ scenario, cells }: Row, quotes: Quotes): string {
  const blocks = [...cells].flatMap(([side, cell]) => {
    if (cell.result === 'N/A') return [];
    const { reading, deciding } = cell;
    const more = deciding.lines.length - MOST_QUOTED;
    const quoted = quotedLines(cell).flatMap((at) => quotes.get(reading)?.get(at) ?? []);
    return [
      `${side}: attempt ${deciding.id} in ${reading.name}`,
      ...quoted,
      ...(more > 0 ? [`and ${more} more`] : []),
      '',
    ];
  });
  return blocks.length > 0
    ? folded(`${plain(scenario)}: its lines`, fenced(blocks.slice(0, -1)))
    : '';
}

export const ATTEMPT_COLUMNS = [
  'Attempt',
  'Scenario',
  'Verdict',
  'Steps',
  'Origin',
  'Lines',
  'Remarks',
];

export function attemptLine(attempt: JudgedAttempt, reading: Reading): string {
  const { id, scenario = '', side = '', notation, evidence } = attempt;
  const { vocabulary, facts } = reading;
  const notes = [...remarks(attempt), timingText(attempt, vocabulary)].map((text) =>
    plain(cut(text)),
  );
  return line([
    code(id),
    plain(`${scenario} ${side}`.trim()),
    verdictText(attempt),
    code(cut(notation)),
    plain(originText(attempt, vocabulary, facts.replay === true)),
    stack([cited(reading, attempt), ...evidence.map(({ file }) => code(file?.path))]),
    stack(notes),
  ]);
}
