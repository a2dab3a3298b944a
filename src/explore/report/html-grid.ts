// The grid of the HTML report. Its cells are small marks under upright fault names, so that twenty
// faults fit side by side even on a phone, and more steps only make it longer.
import { escapeHtml } from '../../timeline/page.js';
import { titleOf, type Grid } from './grid.js';
import { RESULTS, type ReportedTrial } from './trials.js';

type Result = ReportedTrial['result'];

/** Colour is never the only sign. A finding's cell shows the finding's number. */
const SYMBOLS: Record<Result, string> = {
  finding: '1',
  'to judge': '?',
  unconfirmed: '!',
  same: '✓',
  failed: 'F',
  unjudged: '~',
  skipped: '·',
};

const classOf = (result: Result): string => `mark ${result.replace(' ', '-')}`;

export function markHtml(result: Result, symbol: string | number = SYMBOLS[result]): string {
  return `<span class="${classOf(result)}">${symbol}</span>`;
}

function cellHtml(trial: ReportedTrial, number: number): string {
  const { place, fault, label, result, findings, sentence } = trial;
  const name = escapeHtml(`${place}, ${fault}: ${label}`);
  const attributes = `id="mark-${number}" href="#trial-${number}" aria-label="${name}" title="${escapeHtml(sentence)}"`;
  return `<a class="${classOf(result)}" ${attributes}>${findings[0] ?? SYMBOLS[result]}</a>`;
}

export function gridHtml(grid: Grid, numberOf: (trial: ReportedTrial) => number): string {
  const heads = grid.faults.map((name) => `<th scope="col"><span>${escapeHtml(name)}</span></th>`);
  const rows = grid.rows.map(({ place, cells }) => {
    const marks = cells.map((trial) => `<td>${trial ? cellHtml(trial, numberOf(trial)) : ''}</td>`);
    return `<tr><th scope="row">${escapeHtml(place)}</th>${marks.join('')}</tr>`;
  });
  return `<table class="trials" aria-label="${titleOf(grid)}">
<thead><tr><th scope="col" class="corner">${titleOf(grid)}</th>${heads.join('')}</tr></thead>
<tbody>${rows.join('\n')}</tbody></table>`;
}

/** Explains only the marks that occur. */
export function legendHtml(trials: ReportedTrial[]): string {
  const items = (Object.keys(RESULTS) as Result[])
    .filter((result) => trials.some((trial) => trial.result === result))
    .map((result) => `<li>${markHtml(result)} ${RESULTS[result]}</li>`);
  return `<ul class="legend">${items.join('')}</ul>`;
}
