import { LRUCache } from 'lru-cache';
import { normaliseDirectory } from '../../model/directory.js';
import { limits } from '../../model/limits.js';
import type { Attribution } from '../../model/records.js';
import type { Attempts } from './attempts.js';
import type { Sessions } from './sessions.js';
import type { AgentTurns } from './turns.js';

/** What a request or message reveals about where it belongs. */
export interface AttributionHints {
  session?: string;
  directory?: string;
  /** Which part of the request named the directory. */
  attribution?: Attribution;
  /**
   * It is certainly a step of some turn. If it names no directory, the only open turn or attempt gets
   * it.
   */
  isTurnStep?: boolean;
  /** The session's root, from a profile that tracks child sessions itself because its IDs are not unique. */
  root?: { session: string; directory: string | undefined };
}

/** The directory and attempt that a request or message belongs to, and how we know. */
export interface Place {
  directory?: string;
  attempt?: string;
  attribution?: Attribution;
  /** A driver's clean-up caused it, so it has no attempt. */
  cleanUp?: true;
}

/** Decides which directory and attempt traffic belongs to. If several are possible, it chooses none. */
export class Placement {
  /**
   * The attempt of each session's latest step. It places the children of a session whose directory is
   * unknown.
   */
  #latestAttempt = new LRUCache<string, string>({ max: limits.sessions });
  /** The directories that a driver is cleaning up. `undefined` stands for all traffic. */
  #cleaning = new Set<string | undefined>();

  constructor(
    private readonly attempts: Attempts,
    private readonly sessions: Sessions,
    private readonly turns: AgentTurns | undefined,
  ) {}

  /** Marks traffic as a driver's clean-up, until the returned function is called. */
  markCleanUp(directory: string | undefined): () => void {
    const key = directory === undefined ? undefined : normaliseDirectory(directory);
    this.#cleaning.add(key);
    return () => this.#cleaning.delete(key);
  }

  ofRequest(hints: AttributionHints): Place {
    return this.#unlessCleanUp(this.#ofRequest(hints));
  }

  ofMessage(hints: AttributionHints): Place {
    return this.#unlessCleanUp(this.#ofMessage(hints));
  }

  #unlessCleanUp(place: Place): Place {
    const isCleanUp = this.#cleaning.has(place.directory) || this.#cleaning.has(undefined);
    return isCleanUp ? { directory: place.directory, cleanUp: true } : place;
  }

  #ofRequest({ session, directory, attribution, isTurnStep, root }: AttributionHints): Place {
    // A session's requests run in the session's directory, even if they name another.
    const known = this.sessions.directoryOf(session);
    const own = known ?? directory;
    const place =
      this.#bySessionAlone(session, own, root) ??
      this.#byRoot(session, own, root) ??
      (own === undefined ? undefined : this.#in(own));
    if (place) return { attribution: known === undefined ? attribution : 'session', ...place };
    return this.#byAttempt(session) ?? (isTurnStep ? this.#byElimination() : this.#in());
  }

  /** Call as a request is recorded. */
  placed({ session, isTurnStep }: AttributionHints, attempt: string | undefined): void {
    if (isTurnStep && session && attempt) this.#latestAttempt.set(session, attempt);
  }

  #ofMessage({ session, directory, root }: AttributionHints): Place {
    const own = directory ?? this.sessions.directoryOf(session);
    return (
      this.#bySessionAlone(session, own, root) ||
      this.#byRoot(session, own, root) ||
      (own === undefined && this.#byAttempt(session)) ||
      this.#in(own)
    );
  }

  #in(directory?: string): Place {
    return { directory, attempt: this.attempts.taking(directory)?.id };
  }

  /**
   * An attempt that names only a session takes that session's traffic. If it is the only open attempt,
   * it also takes traffic that names no session.
   */
  #bySessionAlone(
    session: string | undefined,
    directory: string | undefined,
    named: AttributionHints['root'],
  ): Place | undefined {
    const { ofSessions, open } = this.attempts;
    if (ofSessions.length === 0) return undefined;
    const root = named?.session ?? (session && this.sessions.lineageOf(session).root);
    const attempt = ofSessions.find((it) =>
      root === undefined ? open.size === 1 : it.session === root,
    );
    const attribution = root === undefined ? 'only-open-attempt' : 'attempt-session';
    return attempt && { directory, attempt: attempt.id, attribution };
  }

  /**
   * A child session belongs to the attempt of its root session, even if it works in another directory.
   */
  #byRoot(
    session: string | undefined,
    directory: string | undefined,
    named: AttributionHints['root'],
  ): Place | undefined {
    const root = named?.session ?? (session && this.sessions.lineageOf(session).root);
    if (!root || root === session) return undefined;
    const home = named?.directory ?? this.sessions.directoryOf(root);
    const latest = this.attempts.open.get(this.#latestAttempt.get(root) ?? '');
    const place =
      home === undefined
        ? (this.#byAttempt(root) ?? (latest && this.#in(latest.directory)))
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
