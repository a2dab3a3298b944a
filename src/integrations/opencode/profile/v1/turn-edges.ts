import { LRUCache } from 'lru-cache';
import { dig, digText } from '../../../../model/json.js';
import { limits } from '../../../../model/limits.js';

type Outcome = 'succeeded' | 'interrupted' | 'failed';

export interface Edge {
  kind?: 'turn-start' | 'turn-end';
  outcome?: Outcome;
}

interface Running {
  outcome: Outcome;
  /** How many streams had connected when the turn last gave a sign of life. */
  connections: number;
  /** Whether a message has been submitted since that sign. */
  isFollowed: boolean;
}

/**
 * 1.x has no event for a turn's start or end. It repeats `busy` at every step and retry, and `idle`
 * after every error and abort, so the edges are the changes from one to the other.
 */
export class TurnEdges {
  #running = new LRUCache<string, Running>({ max: limits.sessions });
  /** Every open stream carries an event under the same ID, and only its first copy is news. */
  #judged = new LRUCache<string, Edge>({ max: limits.sessions });
  #connections = 0;

  connected(): void {
    this.#connections++;
  }

  submitted(session: string): void {
    const turn = this.#running.get(session);
    if (turn) turn.isFollowed = true;
  }

  /** An abort between two retries brings no error event. */
  aborted(session: string): void {
    const turn = this.#running.get(session);
    if (turn) turn.outcome = 'interrupted';
  }

  /** Of a `session.status` or `session.error`. One that a rule made is an edge only as a copy of one. */
  edgeOf(session: string, event: unknown, native: boolean): Edge {
    const status = digText(event, 'properties', 'status', 'type');
    const id = digText(event, 'id');
    const key = id && `${id} ${status}`;
    const judged = key && this.#judged.get(key);
    if (judged || !native) return judged || {};
    const edge = this.#advance(session, status, event);
    if (key) this.#judged.set(key, edge);
    return edge;
  }

  #advance(session: string, status: string | undefined, event: unknown): Edge {
    const turn = this.#running.get(session);
    if (status === 'idle') {
      this.#running.delete(session);
      return turn ? { kind: 'turn-end', outcome: turn.outcome } : {};
    }
    if (status === undefined) {
      const isAbort = dig(event, 'properties', 'error', 'name') === 'MessageAbortedError';
      if (turn) turn.outcome = isAbort ? 'interrupted' : 'failed';
      return {};
    }
    // A new stream and then a new message: the last turn ended while no stream was there to see it.
    const isNew = !turn || (turn.isFollowed && turn.connections !== this.#connections);
    // A turn that goes on after an error, as it does after compacting, has not failed.
    const outcome = !isNew && turn.outcome === 'interrupted' ? turn.outcome : 'succeeded';
    this.#running.set(session, { outcome, connections: this.#connections, isFollowed: false });
    return isNew ? { kind: 'turn-start' } : {};
  }
}
