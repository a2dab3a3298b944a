import type { Order } from '../embedded.js';
import type { Part } from './filter.js';
import { OUTSIDE, type Group, type Lane } from './store.js';

/** `peers` are the attempts that share one time axis. A title's group is its first attempt. */
export type Cell = { group: Group; peers: Group[] } & (
  | { kind: 'title' | 'axis' }
  | { kind: 'attempt'; part: Part }
  | { kind: 'events'; events: Lane[]; isOpen: boolean }
  | { kind: 'lane'; lane: Lane }
);

export type Row = (Cell | undefined)[];

export function isSame(left: Cell | undefined, right: Cell | undefined): boolean {
  if (left?.kind === 'lane' && right?.kind === 'lane') return left.lane === right.lane;
  return left?.kind === right?.kind && left?.group === right?.group;
}

function cellsOf(part: Part, peers: Group[]): Cell[] {
  const { group, lanes, events, isWhole } = part;
  const cells: Cell[] = [{ kind: 'attempt', group, peers, part }];
  if (lanes.length + events.length === 0) return cells;
  cells.push({ kind: 'axis', group, peers });
  for (const lane of lanes) cells.push({ kind: 'lane', group, peers, lane });
  // Events that a filter picked out are what was asked for, so they are not folded away.
  if (isWhole && events.length > 0)
    cells.push({ kind: 'events', group, peers, events, isOpen: group.showsEvents });
  if (group.showsEvents || !isWhole)
    for (const lane of events) cells.push({ kind: 'lane', group, peers, lane });
  return cells;
}

function addColumns(rows: Row[], columns: Part[][], isStacked: boolean): void {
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
 * With an `order`, a scenario's sides stand beside each other, or one under another if `isStacked`.
 * Without, the newest attempt is on top.
 */
export function layOut(parts: Part[], order: Order | undefined, isStacked: boolean): Row[] {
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
