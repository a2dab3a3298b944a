import { LRUCache } from 'lru-cache';
import { normaliseDirectory } from '../../model/directory.js';
import { limits } from '../../model/limits.js';

export interface AgentSession {
  directory?: string;
  /** `prompted` until a state update says that the turn has begun. */
  turn?: 'prompted' | 'running';
  /** The stop reason that an idle update would only be repeating. */
  lastStop?: string;
}

/** Sessions by connection, since two agents may well give the same ID. */
export class AgentSessions {
  #known = new LRUCache<string, AgentSession>({ max: limits.sessions });

  /** With no session, the connection's own entry: the directory that it last opened a session in. */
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
