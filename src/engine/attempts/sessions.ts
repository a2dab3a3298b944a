import { LRUCache } from 'lru-cache';
import { normaliseDirectory } from '../../model/directory.js';
import { limits } from '../../model/limits.js';

/** Deeper than any real tree of sessions. It stops the search if the parents form a loop. */
const MAX_DEPTH = 64;

interface Known {
  directory?: string;
  /** Null if the session is known to have no parent. */
  parent?: string | null;
}

export interface Lineage {
  root: string;
  depth: number;
  parent: string | undefined;
  /** False if we never saw the root described, so that it could have a parent itself. */
  isCertain: boolean;
}

/** The directory and the parent of each session, as profiles learn them from the traffic. */
export class Sessions {
  #known = new LRUCache<string, Known>({ max: limits.sessions });

  learn(session: string | undefined, { directory, parent }: Known): void {
    if (!session || (!directory && parent === undefined)) return;
    const known = this.#known.get(session) ?? {};
    if (directory) known.directory = normaliseDirectory(directory);
    if (parent !== undefined) known.parent = parent;
    this.#known.set(session, known);
  }

  /** Forgets the directory of a session that has moved to an unknown one. */
  lose(session: string | undefined): void {
    const known = this.#known.get(session ?? '');
    if (known) known.directory = undefined;
  }

  directoryOf(session: string | undefined): string | undefined {
    return session === undefined ? undefined : this.#known.get(session)?.directory;
  }

  lineageOf(session: string): Lineage {
    const parent = this.#known.get(session)?.parent;
    let [root, above, depth] = [session, parent, 0];
    for (; above && depth < MAX_DEPTH; depth++)
      [root, above] = [above, this.#known.get(above)?.parent];
    return { root, depth, parent: parent ?? undefined, isCertain: above === null };
  }
}
