import { LRUCache } from 'lru-cache';
import { dig, digText } from '../../../../model/json.js';
import { limits } from '../../../../model/limits.js';

type Outcome = 'succeeded' | 'interrupted' | 'failed';

export interface Boundary {
  kind?: 'turn-start' | 'turn-end';
  outcome?: Outcome;
}

interface RunningTurn {
  outcome: Outcome;
  /** How many streams had connected when the turn last reported `busy`. */
  connections: number;
  /** Whether a message has been sent since that report. */
  hasNewMessage: boolean;
}

/**
 * OpenCode 1.x has no event for the start or end of a turn. It repeats the status `busy` at every
 * step and retry, and `idle` after every error and abort. So a turn starts or ends only where the
 * status changes from one to the other.
 */
export class TurnBoundaries {
  #running = new LRUCache<string, RunningTurn>({ max: limits.sessions });
  /**
   * The result for each event, by its ID. Every open stream carries a copy of the event, and only
   * the first copy may change the state.
   */
  #seenEvents = new LRUCache<string, Boundary>({ max: limits.sessions });
  #connections = 0;

  connected(): void {
    this.#connections++;
  }

  submitted(session: string): void {
    const turn = this.#running.get(session);
    if (turn) turn.hasNewMessage = true;
  }

  /**
   * Notes a request to abort. An abort between two retries causes no error event, so the events
   * alone would not show it.
   */
  aborted(session: string): void {
    const turn = this.#running.get(session);
    if (turn) turn.outcome = 'interrupted';
  }

  /**
   * Decides whether a `session.status` or `session.error` event starts or ends a turn. An injected
   * event does so only if it is a copy of a real one that did.
   */
  boundaryOf(session: string, event: unknown, native: boolean): Boundary {
    const status = digText(event, 'properties', 'status', 'type');
    const id = digText(event, 'id');
    const key = id && `${id} ${status}`;
    const seen = key && this.#seenEvents.get(key);
    if (seen || !native) return seen || {};
    const boundary = this.#advance(session, status, event);
    if (key) this.#seenEvents.set(key, boundary);
    return boundary;
  }

  #advance(session: string, status: string | undefined, event: unknown): Boundary {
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
    // If the client has reconnected and sent a new message, the previous turn ended while no stream
    // was open.
    const isNew = !turn || (turn.hasNewMessage && turn.connections !== this.#connections);
    // A turn that goes on after an error, as it does after compacting, has not failed.
    const outcome = !isNew && turn.outcome === 'interrupted' ? turn.outcome : 'succeeded';
    this.#running.set(session, { outcome, connections: this.#connections, hasNewMessage: false });
    return isNew ? { kind: 'turn-start' } : {};
  }
}
