import type { Cell } from './rows.js';
import type { Group, Lane, Store } from './store.js';

/** A row's address is its citation, as in `#at=after.ndjson:L146`. A live one also names its run. */
export function linkTo(cell: Cell): string | undefined {
  const { file, run, start } = cell.group;
  const line = cell.kind === 'lane' ? cell.lane.first.seq : start?.seq;
  if (line === undefined) return undefined;
  return `#at=${encodeURIComponent(file)}:L${line}${run ? `&run=${encodeURIComponent(run)}` : ''}`;
}

export interface Target {
  group: Group;
  lane?: Lane;
}

/** What the address points at, or why that cannot be shown. Undefined if it is no link to a row. */
export function linkedRow(stores: Store[]): Target | string | undefined {
  const query = new URLSearchParams(location.hash.slice(1));
  const [, file, digits] = /^(.+):L(\d+)(?:-L\d+)?$/.exec(query.get('at') ?? '') ?? [];
  if (file === undefined) return undefined;
  const run = query.get('run');
  const [live] = stores;
  if (run && live?.run && live.run !== run)
    return `The link is to run ${run}, which is over. Line ${digits} is in that run's ${file}.`;
  const isLinked = (record?: { seq: number }): boolean => record?.seq === Number(digits);
  for (const group of stores.find((store) => store.file === file)?.groups.values() ?? []) {
    if (isLinked(group.start) || isLinked(group.end)) return { group };
    const lane = [...group.lanes, ...group.events].find(({ records }) => records.some(isLinked));
    if (lane) return { group, lane };
  }
  return `The link is to ${file}:L${digits}, which is not a row on this page.`;
}
