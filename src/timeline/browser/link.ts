import type { Cell } from './rows.js';
import type { Group, Entry, Store } from './store.js';

/**
 * A link to a row holds its citation, as in `#at=after.ndjson:L146`. A live link also names its
 * run.
 */
export function linkTo(cell: Cell): string | undefined {
  const { file, run, start } = cell.group;
  const line = cell.kind === 'entry' ? cell.entry.first.seq : start?.seq;
  if (line === undefined) return undefined;
  return `#at=${encodeURIComponent(file)}:L${line}${run ? `&run=${encodeURIComponent(run)}` : ''}`;
}

export interface Target {
  group: Group;
  entry?: Entry;
}

/**
 * The row that the address links to, a message if that row is not on the page, or undefined if the
 * address has no such link.
 */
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
    const entry = [...group.entries, ...group.events].find(({ records }) => records.some(isLinked));
    if (entry) return { group, entry };
  }
  return `The link is to ${file}:L${digits}, which is not a row on this page.`;
}
