// Finds the search that some captures belong to. A sharded search has a part for each shard, and
// each part has a main capture and perhaps more, for its other jobs and its fresh sides.
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { CaptureFile } from '../../capture/reader.js';
import { refuse } from '../../rules/document.js';
import { readSearch, type SavedSearch } from './saved-search.js';

export interface Parts {
  searches: SavedSearch[];
  /** Every capture of those parts, including any that was not asked for by name. */
  captures: CaptureFile[];
  /** A sentence for each part or capture that should be there and is not. */
  missing: string[];
  /** A sentence for each part that was given again, and is left out. */
  repeated: string[];
}

interface Part {
  main: CaptureFile;
  search: SavedSearch;
  folders: string[];
}

const indexOf = ({ search }: Part): number => search.shard?.index ?? 1;

function partOf(main: CaptureFile): Part[] {
  const search = readSearch(main.directory);
  if (!search) return [];
  const folders = search.otherCaptures.map((name) => join(main.directory, '..', name));
  return [{ main, search, folders }];
}

/** Returns undefined unless all the captures belong to one search. */
export function findParts(
  given: CaptureFile[],
  open: (path: string) => CaptureFile,
): Parts | undefined {
  const all = given.flatMap(partOf).sort((left, right) => indexOf(left) - indexOf(right));
  const realPaths = (paths: string[]): Set<string> =>
    new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync(path)));
  const mains = all.map(({ main }) => main.directory);
  const owned = realPaths([...mains, ...all.flatMap(({ folders }) => folders)]);
  if (given.some(({ directory }) => !owned.has(realpathSync(directory)))) return undefined;
  if (realPaths(mains).size > 1 && all.some(({ search }) => !search.shard)) return undefined;

  const counts = new Set(all.map(({ search }) => search.shard?.count ?? 1));
  const [count = 1] = counts;
  if (counts.size > 1)
    refuse([`these are parts of different searches, split ${[...counts].join(' and ')} ways`]);
  const parts = all.filter((part) => all.find((it) => indexOf(it) === indexOf(part)) === part);
  const absentParts = Array.from({ length: count }, (_, at) => at + 1).filter(
    (index) => !parts.some((part) => indexOf(part) === index),
  );
  const absentFolders = parts.flatMap(({ folders }) => folders.filter((it) => !existsSync(it)));
  return {
    searches: parts.map(({ search }) => search),
    captures: parts.flatMap(({ main, folders }) => [
      main,
      ...folders.filter((folder) => !absentFolders.includes(folder)).map(open),
    ]),
    missing: [
      ...absentParts.map(
        (index) => `Part ${index}/${count} is missing, so its trials are not here.`,
      ),
      ...absentFolders.map(
        (folder) => `The capture ${folder} is missing, so its lines are not here.`,
      ),
    ],
    repeated: all
      .filter((part) => part.search.shard && !parts.includes(part))
      .map(
        (part) =>
          `Part ${indexOf(part)}/${count} is repeated. Only the first counts, and not ${part.main.directory}.`,
      ),
  };
}
