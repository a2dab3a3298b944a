// The table rows, list items and excerpts of the Markdown report.
import { clip } from '../model/text.js';
import { citation } from './citations.js';
import { MAX_NOTE_LENGTH } from './client-activity.js';
import { detailsAsMarkdown } from './details.js';
import { failureDetails } from './failures.js';
import { bullets, code, fenced, folded, line, plain, stack } from './markdown-text.js';
import type { JudgedAttempt, JudgedCapture } from './judged-capture.js';
import type { Cell, Row } from './report.js';
import { originText, outcomeText, remarks, timingText } from './report-text.js';

const MAX_QUOTED_LINES = 30;
const MAX_TEXT_LENGTH = 600;

/** The shortened text of the quoted lines, by capture and line number. */
export type Quotes = Map<JudgedCapture, Map<number, string>>;

const truncate = (text = ''): string => clip(text, MAX_TEXT_LENGTH);

function verdictText({ verdict, latePrompts, withheld }: JudgedAttempt): string {
  if (withheld) return 'withheld';
  if (!verdict) return 'none';
  return `**${verdict.result}**${verdict.replay ? ' (replay)' : ''}${latePrompts.length > 0 ? ' (late prompt)' : ''}`;
}

const cited = ({ name }: JudgedCapture, { lines }: JudgedAttempt): string =>
  code(citation(name, lines));

function cellText({ cells, notApplicable, withheld }: Row, side: string): string {
  const cell = cells.get(side);
  if (!cell && withheld.includes(side)) return 'withheld';
  if (!cell) return notApplicable.includes(side) ? 'N/A' : 'never run';
  const { deciding, attempts, capture } = cell;
  const { outcome, evidence } = deciding;
  const ending = outcome && outcome.status !== 'completed' ? `, ${plain(outcome.status)}` : '';
  return stack([
    `${verdictText(deciding)}${attempts > 1 ? `, of ${attempts} attempts` : ''}${ending}`,
    code(truncate(deciding.notation)),
    cell.result === 'N/A' ? '' : plain(originText(deciding, capture.vocabulary, false)),
    plain(timingText(deciding, capture.vocabulary)),
    cited(capture, deciding),
    ...evidence.map(({ file }) => code(file?.path)),
  ]);
}

export function rowLine(row: Row, sides: string[]): string {
  const title = stack([plain(row.scenario), code(truncate(row.message))]);
  return line([title, ...sides.map((side) => cellText(row, side))]);
}

/**
 * The list item for a cell that did not pass: the reason, the expected and actual steps, and what the
 * client did.
 */
export function failureItem(cell: Cell & { scenario: string; side: string }): string {
  const { deciding, capture, scenario, side, result, failure } = cell;
  const { notation, expected } = deciding;
  const actual = [truncate(notation) || 'no step', outcomeText(deciding)]
    .filter(Boolean)
    .join('; ');
  const details = [
    `Expected: ${code(clip(expected ?? '', MAX_NOTE_LENGTH)) || 'nothing'}`,
    `Came: ${code(actual)}, at ${cited(capture, deciding)}`,
  ];
  const title = `**${plain(scenario)}, ${plain(side)}: ${result}.** ${plain(truncate(remarks(deciding).join('; ')))}`;
  const nested = bullets(details) + detailsAsMarkdown(failureDetails(failure));
  return `- ${title}\n${nested.replace(/^(?=.)/gm, '  ')}`;
}

export function quotedLines({ deciding }: Cell): number[] {
  return deciding.lines.slice(0, MAX_QUOTED_LINES);
}

export function excerpt({ scenario, cells }: Row, quotes: Quotes): string {
  const blocks = [...cells].flatMap(([side, cell]) => {
    if (cell.result === 'N/A') return [];
    const { capture, deciding } = cell;
    const more = deciding.lines.length - MAX_QUOTED_LINES;
    const quoted = quotedLines(cell).flatMap((at) => quotes.get(capture)?.get(at) ?? []);
    return [
      `${side}: attempt ${deciding.id} in ${capture.name}`,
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

export function attemptLine(attempt: JudgedAttempt, capture: JudgedCapture): string {
  const { id, scenario = '', side = '', notation, evidence } = attempt;
  const { vocabulary, facts } = capture;
  const notes = [...remarks(attempt), timingText(attempt, vocabulary)].map((text) =>
    plain(truncate(text)),
  );
  return line([
    code(id),
    plain(`${scenario} ${side}`.trim()),
    verdictText(attempt),
    code(truncate(notation)),
    plain(originText(attempt, vocabulary, facts.replay === true)),
    stack([cited(capture, attempt), ...evidence.map(({ file }) => code(file?.path))]),
    stack(notes),
  ]);
}
