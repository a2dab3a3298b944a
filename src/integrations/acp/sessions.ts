import { LRUCache } from 'lru-cache';
import { normaliseDirectory } from '../../model/directory.js';
import { limits } from '../../model/limits.js';

export interface AgentSession {
  directory?: string;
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
}
