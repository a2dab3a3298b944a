import { LRUCache } from 'lru-cache';
import type { Sessions } from '../../../../engine/attempts/sessions.js';
import type { Meaning } from '../../../../engine/profile.js';
import { normaliseDirectory } from '../../../../model/directory.js';
import { dig, digText } from '../../../../model/json.js';
import { limits } from '../../../../model/limits.js';
import { addLineage } from '../events.js';
import { TurnBoundaries } from './turn-boundaries.js';

/** Remembers a session's directory and parent, from its description in a reply or an event. */
export function learnSession(info: unknown, sessions: Sessions): void {
  const directory = digText(info, 'directory');
  if (directory)
    sessions.learn(digText(info, 'id'), { directory, parent: digText(info, 'parentID') ?? null });
}

/** Reads the events of OpenCode 1.x. One reader serves all of a run's streams. */
export class EventReader {
  readonly boundaries = new TurnBoundaries();
  /**
   * The IDs of the message parts that hold the model's reasoning. A delta names only its part, so
   * this is how we tell reasoning from the answer.
   */
  #reasoning = new LRUCache<string, true>({ max: limits.sessions });

  constructor(private readonly sessions: Sessions) {}

  /**
   * An event on `/event` belongs to the directory that the stream was opened for. On
   * `/global/event`, each event is wrapped in an object that names its directory.
   */
  read(json: unknown, streamDirectory: string | undefined, native: boolean): Meaning {
    const body = dig(json, 'payload') ?? json;
    const event = digText(body, 'type');
    const session = digText(body, 'properties', 'sessionID');
    if (native) this.#learn(event, session, dig(body, 'properties'));
    const named = body === json ? streamDirectory : digText(json, 'directory');
    const directory = this.sessions.directoryOf(session) ?? (named && normaliseDirectory(named));
    const kind = session === undefined ? {} : this.#kindOf(event, session, body, native);
    return addLineage({ event, session, directory, ...kind }, this.sessions);
  }

  #learn(event: string | undefined, session: string | undefined, properties: unknown): void {
    if (event === 'server.connected') this.boundaries.connected();
    if (event === 'session.created' || event === 'session.updated')
      learnSession(dig(properties, 'info'), this.sessions);
    if (event === 'session.next.moved')
      this.sessions.learn(session, { directory: digText(properties, 'location', 'directory') });
    if (dig(properties, 'part', 'type') === 'reasoning')
      this.#reasoning.set(digText(properties, 'part', 'id') ?? '', true);
  }

  #kindOf(event: string | undefined, session: string, body: unknown, native: boolean): Meaning {
    const properties = dig(body, 'properties');
    switch (event) {
      case 'session.status':
      case 'session.error': {
        const { kind, outcome } = this.boundaries.boundaryOf(session, body, native);
        return outcome ? { kind, facts: { outcome } } : { kind };
      }
      case 'message.part.updated': {
        // Only a reply that is still being written has a start time and no end time. The user's own
        // text has neither.
        const part = dig(properties, 'part');
        const isOpen = dig(part, 'time', 'start') !== undefined && !dig(part, 'time', 'end');
        return dig(part, 'type') === 'text' && isOpen
          ? { kind: 'text', facts: { begins: true } }
          : {};
      }
      case 'message.part.delta':
        return this.#reasoning.has(digText(properties, 'partID') ?? '') ? {} : { kind: 'text' };
      default:
        return {};
    }
  }
}
