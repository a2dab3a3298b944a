import type { FilteredGroup } from './filter.js';
import type { ReportTable } from './report-data.js';
import { verdictReasons } from './row-text.js';
import { OUTSIDE, type Group, type Entry } from './store.js';

/**
 * One cell of the grid. `peers` are the attempts that share its time axis: those of the same
 * scenario. For a scenario's title and changes, `group` is the first attempt.
 */
export type Cell = { group: Group; peers: Group[] } & (
  | { kind: 'title' | 'axis' }
  | { kind: 'change' | 'reason'; text: string }
  | { kind: 'attempt'; part: FilteredGroup }
  | { kind: 'events'; events: Entry[]; isOpen: boolean }
  | { kind: 'entry'; entry: Entry }
);

export type Row = (Cell | undefined)[];

/** Each layout makes new cells, so they are compared by what they show. */
export function isSame(left: Cell | undefined, right: Cell | undefined): boolean {
  if (left?.kind === 'entry' && right?.kind === 'entry') return left.entry === right.entry;
  if (left && right && 'text' in left && 'text' in right && left.text !== right.text) return false;
  return left?.kind === right?.kind && left?.group === right?.group;
}

function cellsOf(part: FilteredGroup, peers: Group[]): Cell[] {
  const { group, entries, events, isWhole } = part;
  const cells: Cell[] = [{ kind: 'attempt', group, peers, part }];
  if (entries.length + events.length > 0) cells.push({ kind: 'axis', group, peers });
  for (const entry of entries) cells.push({ kind: 'entry', group, peers, entry });
  // Events are normally collapsed into one row, but those that a filter matched are listed.
  if (isWhole && events.length > 0)
    cells.push({ kind: 'events', group, peers, events, isOpen: group.showsEvents });
  if (group.showsEvents || !isWhole)
    for (const entry of events) cells.push({ kind: 'entry', group, peers, entry });
  // Reasons go last, so that the steps of two sides stay level with each other.
  if (isWhole)
    for (const text of verdictReasons(group)) cells.push({ kind: 'reason', group, peers, text });
  return cells;
}

function addColumns(rows: Row[], columns: FilteredGroup[][], isStacked: boolean): void {
  const peers = columns.flat().map(({ group }) => group);
  const cells = columns.map((parts) => parts.flatMap((part) => cellsOf(part, peers)));
  if (isStacked) {
    for (const cell of cells.flat()) rows.push([cell]);
    return;
  }
  const height = Math.max(...cells.map((column) => column.length));
  for (let at = 0; at < height; at++) rows.push(cells.map((column) => column[at]));
}

/**
 * A report has a `table`, and shows a scenario's sides in columns, or one under another if
 * `isStacked`. The live page has none, and shows the newest attempt on top.
 */
export function layOut(
  parts: FilteredGroup[],
  table: ReportTable | undefined,
  isStacked: boolean,
): Row[] {
  const attempts = parts.filter(({ group }) => group.judged.id !== OUTSIDE);
  const rows: Row[] = [];
  for (const scenario of table?.scenarios ?? []) {
    const own = attempts.filter(({ group }) => group.judged.scenario === scenario);
    if (!own[0] || !table) continue;
    const { group } = own[0];
    rows.push([{ kind: 'title', group, peers: [] }]);
    for (const text of new Set(table.changes.get(scenario)))
      rows.push([{ kind: 'change', group, peers: [], text }]);
    const sides = table.sides.map((side) =>
      own.filter((part) => (part.group.judged.side ?? '') === side),
    );
    addColumns(rows, sides, isStacked);
  }
  const alone = table ? attempts.filter(({ group }) => !group.judged.scenario) : attempts.reverse();
  for (const part of [...alone, ...parts.filter(({ group }) => group.judged.id === OUTSIDE)])
    addColumns(rows, [[part]], true);
  return rows;
}
