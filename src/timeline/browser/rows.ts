import type { Order } from '../embedded.js';
import { OUTSIDE, type Group, type Lane, type Store } from './store.js';

/** `span` is the length of the time axis, which attempts that stand side by side share. */
export type Cell =
  | { kind: 'title'; title: string; message: string }
  | { kind: 'attempt'; group: Group }
  | { kind: 'axis'; group: Group; span: number }
  | { kind: 'events'; group: Group; span: number }
  | { kind: 'lane'; group: Group; span: number; lane: Lane };

export type Row = (Cell | undefined)[];

const spanOf = (group: Group): number => Math.max(1, group.to - group.from);

function cellsOf(group: Group, span: number): Cell[] {
  const cells: Cell[] = [{ kind: 'attempt', group }];
  const laneCell = (lane: Lane): Cell => ({ kind: 'lane', group, span, lane });
  if (group.lanes.length + group.events.length === 0) return cells;
  cells.push({ kind: 'axis', group, span });
  for (const lane of group.lanes) cells.push(laneCell(lane));
  if (group.events.length > 0) cells.push({ kind: 'events', group, span });
  if (group.showsEvents) for (const lane of group.events) cells.push(laneCell(lane));
  return cells;
}

function addColumns(rows: Row[], columns: Group[][]): void {
  const span = columns.flat().reduce((longest, group) => Math.max(longest, spanOf(group)), 1);
  const cells = columns.map((groups) => groups.flatMap((group) => cellsOf(group, span)));
  const height = Math.max(...cells.map((column) => column.length));
  for (let at = 0; at < height; at++) rows.push(cells.map((column) => column[at]));
}

/** With an `order`, a scenario's sides stand beside each other. Without, the newest attempt is on top. */
export function layOut(stores: Store[], filter: string, order: Order | undefined): Row[] {
  const wanted = ({ judged: { id, scenario, side, verdict } }: Group): boolean =>
    [id, scenario, side, verdict?.result]
      .join(' ')
      .toLowerCase()
      .includes(filter.trim().toLowerCase());
  const groups = stores.flatMap((store) => [...store.groups.values()]).filter(wanted);
  const attempts = groups.filter(({ judged }) => judged.id !== OUTSIDE);
  const rows: Row[] = [];
  for (const title of order?.scenarios ?? []) {
    const own = attempts.filter(({ judged }) => judged.scenario === title);
    if (own.length === 0) continue;
    const { message = '', description = '' } = own[0]?.start?.scenario ?? {};
    rows.push([{ kind: 'title', title, message: `“${message}”  ${description}` }]);
    addColumns(
      rows,
      (order?.sides ?? []).map((side) => own.filter(({ judged }) => judged.side === side)),
    );
  }
  const alone = order ? attempts.filter(({ judged }) => !judged.scenario) : attempts.reverse();
  for (const group of [...alone, ...groups.filter(({ judged }) => judged.id === OUTSIDE)])
    addColumns(rows, [[group]]);
  return rows;
}
