import { LRUCache } from 'lru-cache';
import type { AttributionHints } from '../../engine/attempts/placement.js';
import { normaliseDirectory } from '../../model/directory.js';
import { dig, digText } from '../../model/json.js';
import { limits } from '../../model/limits.js';

export interface AgentSession {
  directory?: string;
  /** Set for a subagent's session. `depth` is 1 for a child of the root. */
  lineage?: { parent: string; root: string; depth: number };
  /**
   * The state of the open turn. It is `prompted` until a state update says that the turn has begun.
   */
  turn?: 'prompted' | 'running';
  /** The last stop reason seen. An idle update with the same reason may only be a repeat. */
  lastStop?: string;
}

/** Keeps sessions by connection and ID, because two agents can use the same session ID. */
export class AgentSessions {
  #known = new LRUCache<string, AgentSession>({ max: limits.sessions });

  /**
   * Returns a session's entry, and creates it if needed. Without a session ID it returns the entry
   * of the connection, which holds the directory of the session that was opened last.
   */
  of(connection: number | undefined, session = ''): AgentSession {
    const key = `${connection} ${session}`;
    const known = this.#known.get(key) ?? {};
    this.#known.set(key, known);
    return known;
  }

  opened(connection: number | undefined, session: string | undefined, cwd: string): void {
    this.of(connection, session).directory = normaliseDirectory(cwd);
  }

  /**
   * Notes a `subagent_update`. The first one for a child settles its parent, and any of them can
   * give it a directory of its own.
   */
  announced(connection: number | undefined, parent: string, update: unknown): void {
    const id = digText(update, 'sessionId');
    const { directory, lineage: { root = parent, depth = 0 } = {} } = this.of(connection, parent);
    if (!id || id === root) return;
    const child = this.of(connection, id);
    child.lineage ??= { parent, root, depth: depth + 1 };
    const cwd = dig(update, 'cwd');
    if (typeof cwd === 'string') child.directory = normaliseDirectory(cwd);
    else if (cwd === null || child.directory === undefined) child.directory = directory;
  }

  /** The root of a subagent's session, whose attempt gets the subagent's traffic. */
  rootOf(connection: number | undefined, session: string | undefined): AttributionHints['root'] {
    const root = this.of(connection, session).lineage?.root;
    if (root === undefined) return undefined;
    return { session: root, directory: this.of(connection, root).directory };
  }
}
