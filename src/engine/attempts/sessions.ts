import { LRUCache } from 'lru-cache';
import { normaliseDirectory } from '../../model/directory.js';
import { limits } from '../../model/limits.js';

/** Deeper than any real tree of sessions, and an end to a loop of parents. */
const DEEPEST = 64;

interface Known {
  directory?: string;
  /** Null for a session that is known to have none. */
  parent?: string | null;
}

export interface Lineage {
  root: string;
  depth: number;
  parent: string | undefined;
  /** False if the root was never described, and so could be a child itself. */
  isCertain: boolean;
}

/** Where each session lives and whose child it is, as a profile learns them from the traffic. */
export class Sessions {
  #known = new LRUCache<string, Known>({ max: limits.sessions });

  learn(session: string | undefined, { directory, parent }: Known): void {
    if (!session || (!directory && parent === undefined)) return;
    const known = this.#known.get(session) ?? {};
    if (directory) known.directory = normaliseDirectory(directory);
    if (parent !== undefined) known.parent = parent;
    this.#known.set(session, known);
  }

  /** It has gone somewhere that is not known. */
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
    for (; above && depth < DEEPEST; depth++)
      [root, above] = [above, this.#known.get(above)?.parent];
    return { root, depth, parent: parent ?? undefined, isCertain: above === null };
  }
}
