import type { Order } from '../embedded.js';
import type { FilteredGroup } from './filter.js';
import { OUTSIDE, type Group, type Entry } from './store.js';

/**
 * One cell of the grid. `peers` are the attempts that share its time axis: those of the same
 * scenario. For a scenario's title, `group` is the first attempt.
 */
export type Cell = { group: Group; peers: Group[] } & (
  | { kind: 'title' | 'axis' }
  | { kind: 'attempt'; part: FilteredGroup }
  | { kind: 'events'; events: Entry[]; isOpen: boolean }
  | { kind: 'entry'; entry: Entry }
);

export type Row = (Cell | undefined)[];

/** Each layout makes new cells, so they are compared by what they show. */
export function isSame(left: Cell | undefined, right: Cell | undefined): boolean {
  if (left?.kind === 'entry' && right?.kind === 'entry') return left.entry === right.entry;
  return left?.kind === right?.kind && left?.group === right?.group;
}

function cellsOf(part: FilteredGroup, peers: Group[]): Cell[] {
  const { group, entries, events, isWhole } = part;
  const cells: Cell[] = [{ kind: 'attempt', group, peers, part }];
  if (entries.length + events.length === 0) return cells;
  cells.push({ kind: 'axis', group, peers });
  for (const entry of entries) cells.push({ kind: 'entry', group, peers, entry });
  // Events are normally collapsed into one row, but those that a filter matched are listed.
  if (isWhole && events.length > 0)
    cells.push({ kind: 'events', group, peers, events, isOpen: group.showsEvents });
  if (group.showsEvents || !isWhole)
    for (const entry of events) cells.push({ kind: 'entry', group, peers, entry });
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
 * A report has an `order`, and shows a scenario's sides in columns, or one under another if
 * `isStacked`. The live page has none, and shows the newest attempt on top.
 */
export function layOut(
  parts: FilteredGroup[],
  order: Order | undefined,
  isStacked: boolean,
): Row[] {
  const attempts = parts.filter(({ group }) => group.judged.id !== OUTSIDE);
  const rows: Row[] = [];
  for (const scenario of order?.scenarios ?? []) {
    const own = attempts.filter(({ group }) => group.judged.scenario === scenario);
    if (!own[0] || !order) continue;
    rows.push([{ kind: 'title', group: own[0].group, peers: [] }]);
    const sides = order.sides.map((side) =>
      own.filter(({ group }) => (group.judged.side ?? '') === side),
    );
    addColumns(rows, sides, isStacked);
  }
  const alone = order ? attempts.filter(({ group }) => !group.judged.scenario) : attempts.reverse();
  for (const part of [...alone, ...parts.filter(({ group }) => group.judged.id === OUTSIDE)])
    addColumns(rows, [[part]], true);
  return rows;
}
