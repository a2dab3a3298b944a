import { LRUCache } from 'lru-cache';
import { dig, digText, isList } from '../../model/json.js';
import { limits } from '../../model/limits.js';
import { normaliseDirectory } from './directory.js';
import type { EventFacts } from './events.js';
import type { Route } from './routes.js';

/** Which directory each session lives in, learned from the traffic that passes. */
export class Sessions {
  #directories = new LRUCache<string, string>({ max: limits.sessions });

  directoryOf(session: string | undefined): string | undefined {
    return session === undefined ? undefined : this.#directories.get(session);
  }

  /** Call only for an exchange that the upstream accepted. */
  learnFromExchange(route: Route, request: unknown, reply: unknown): void {
    if (route.kind === 'move') this.#learn(route.session, digText(request, 'directory'));
    if (route.kind !== 'sessions') return;
    const data = dig(reply, 'data');
    for (const session of isList(data) ? data : [data]) {
      this.#learn(digText(session, 'id'), digText(session, 'location', 'directory'));
    }
  }

  learnFromEvent({ event, session, directory }: EventFacts, json: unknown): void {
    if (event === 'session.moved' || event === 'session.created') {
      // A move's own location is the directory that the session left.
      this.#learn(session, digText(json, 'data', 'location', 'directory') ?? directory);
    } else if (this.directoryOf(session) === undefined) {
      // An ordinary event can trail a move, so it never overrules what is known.
      this.#learn(session, directory);
    }
  }

  #learn(session: string | undefined, directory: string | undefined): void {
    if (session && directory) this.#directories.set(session, normaliseDirectory(directory));
  }
}
