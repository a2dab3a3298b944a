import { LRUCache } from 'lru-cache';
import { limits } from '../../model/limits.js';
import type { Attribution } from '../../model/records.js';
import type { Attempts } from './attempts.js';
import type { Sessions } from './sessions.js';
import type { AgentTurns } from './turns.js';

/** What a request or message says of itself. */
export interface AttributionHints {
  session?: string;
  directory?: string;
  /** Where it named the directory. */
  attribution?: Attribution;
  /** It is some turn's for certain, so if it names no place, one may be found by elimination. */
  isTurnStep?: boolean;
}

/** Whose a request or message is, and how that is known. */
export interface Place {
  directory?: string;
  attempt?: string;
  attribution?: Attribution;
}

/** Decides which directory and attempt traffic belongs to. It never guesses among several. */
export class Placement {
  /** The attempt that took each session's latest step, for the children of one that lives nowhere known. */
  #takenBy = new LRUCache<string, string>({ max: limits.sessions });

  constructor(
    private readonly attempts: Attempts,
    private readonly sessions: Sessions,
    private readonly turns: AgentTurns | undefined,
  ) {}

  ofRequest({ session, directory, attribution, isTurnStep }: AttributionHints): Place {
    // A session's requests run where the session lives, whatever they name.
    const known = this.sessions.directoryOf(session);
    const own = known ?? directory;
    const place =
      this.#bySessionAlone(session, own) ??
      this.#byRoot(session, own) ??
      (own === undefined ? undefined : this.#in(own));
    if (place) return { attribution: known === undefined ? attribution : 'session', ...place };
    return this.#byAttempt(session) ?? (isTurnStep ? this.#byElimination() : this.#in());
  }

  /** Call as a request is recorded. */
  placed({ session, isTurnStep }: AttributionHints, attempt: string | undefined): void {
    if (isTurnStep && session && attempt) this.#takenBy.set(session, attempt);
  }

  ofMessage({ session, directory }: AttributionHints): Place {
    const own = directory ?? this.sessions.directoryOf(session);
    return (
      this.#bySessionAlone(session, own) ||
      this.#byRoot(session, own) ||
      (own === undefined && this.#byAttempt(session)) ||
      this.#in(own)
    );
  }

  #in(directory?: string): Place {
    return { directory, attempt: this.attempts.taking(directory)?.id };
  }

  /** An attempt that names only a session takes it, and while it is alone, what names no session. */
  #bySessionAlone(session: string | undefined, directory: string | undefined): Place | undefined {
    const { ofSessions, open } = this.attempts;
    if (ofSessions.length === 0) return undefined;
    const root = session && this.sessions.lineageOf(session).root;
    const attempt = ofSessions.find((it) =>
      root === undefined ? open.size === 1 : it.session === root,
    );
    const attribution = root === undefined ? 'only-open-attempt' : 'attempt-session';
    return attempt && { directory, attempt: attempt.id, attribution };
  }

  /** A child session belongs to its root's attempt, wherever it works itself. */
  #byRoot(session: string | undefined, directory: string | undefined): Place | undefined {
    const root = session && this.sessions.lineageOf(session).root;
    if (!root || root === session) return undefined;
    const home = this.sessions.directoryOf(root);
    const taker = this.attempts.open.get(this.#takenBy.get(root) ?? '');
    const place =
      home === undefined
        ? (this.#byAttempt(root) ?? (taker && this.#in(taker.directory)))
        : this.#in(home);
    return place && { ...place, directory: directory ?? place.directory, attribution: 'session' };
  }

  #byAttempt(session: string | undefined): Place | undefined {
    const attempt = this.attempts.naming(session);
    if (!attempt) return undefined;
    const turns = this.turns?.openDirectories() ?? [];
    const directory = attempt.directory ?? (turns.length === 1 ? turns[0] : undefined);
    return { directory, attempt: attempt.id, attribution: 'attempt-session' };
  }

  #byElimination(): Place {
    const turns = this.turns?.openDirectories() ?? [];
    if (turns.length === 1) return { ...this.#in(turns[0]), attribution: 'only-open-turn' };
    const [only, another] = this.attempts.open.values();
    if (only && !another) return { ...this.#in(only.directory), attribution: 'only-open-attempt' };
    return { attribution: another || turns.length > 1 ? 'ambiguous' : 'none' };
  }
}
