import type { Attribution } from '../model/records.js';
import type { NamedDirectory } from '../profiles/opencode/directory.js';
import { isSessionStep, type Route } from '../profiles/opencode/routes.js';
import type { Sessions } from '../profiles/opencode/sessions.js';
import type { Turns } from '../profiles/opencode/turns.js';
import type { Attempts } from './attempts.js';

/** Whose a request or message is, and how that is known. */
export interface Place {
  directory?: string;
  attempt?: string;
  attribution?: Attribution;
}

/** Decides which directory and attempt traffic belongs to. It never guesses among several. */
export class Placement {
  constructor(
    private readonly attempts: Attempts,
    private readonly sessions: Sessions,
    private readonly turns: Turns,
  ) {}

  ofRequest(route: Route, named: NamedDirectory | undefined): Place {
    // OpenCode runs a session's requests where the session lives, whatever they name.
    const known = this.sessions.directoryOf(route.session);
    if (known !== undefined) return this.#in(known, 'session');
    if (named) return this.#in(named.directory, named.attribution);
    return (
      this.#byAttempt(route.session) ?? (isSessionStep(route) ? this.#byElimination() : this.#in())
    );
  }

  ofMessage(directory: string | undefined, session: string | undefined): Place {
    const known = directory ?? this.sessions.directoryOf(session);
    return (known === undefined && this.#byAttempt(session)) || this.#in(known);
  }

  /** Labels a request that is being recorded, and so moves its directory's turn on. */
  label({ kind }: Route, { directory, attempt }: Place): string | undefined {
    if (kind === 'other') return undefined;
    // An attempt that takes everything may have taken a prompt whose directory is unknown.
    const takesAll = attempt !== undefined && attempt === this.attempts.taking(undefined)?.id;
    if (kind === 'models' && takesAll && directory) this.turns.claimUnnamedSubmission(directory);
    return this.turns.label(kind, directory);
  }

  #in(directory?: string, attribution?: Attribution): Place {
    return { directory, attempt: this.attempts.taking(directory)?.id, attribution };
  }

  #byAttempt(session: string | undefined): Place | undefined {
    const attempt = this.attempts.naming(session);
    if (!attempt) return undefined;
    const turns = this.turns.openDirectories();
    const directory = attempt.directory ?? (turns.length === 1 ? turns[0] : undefined);
    return { directory, attempt: attempt.id, attribution: 'attempt-session' };
  }

  #byElimination(): Place {
    const turns = this.turns.openDirectories();
    if (turns.length === 1) return this.#in(turns[0], 'only-open-turn');
    const [only, another] = this.attempts.open.values();
    if (only && !another) return this.#in(only.directory, 'only-open-attempt');
    return { attribution: another || turns.length > 1 ? 'ambiguous' : 'none' };
  }
}
