import type { AttemptHandle, ControlClient } from '../daemon/control/client.js';
import type { RecordedScenario } from '../model/scenario.js';

type Maybe<T> = T | Promise<T>;

/** How one act of the client ended, and what the user got. */
export interface Outcome {
  status: 'completed' | 'failed' | 'stuck';
  text: string;
}

/** One side's proxy, once it is recording. */
export interface Recorder {
  /** The address to give the client. */
  proxyUrl: string;
  controlUrl: string;
  /** The control token, if one is in force. */
  token: string | undefined;
  control: ControlClient;
}

/** All that a driver gets for one act. */
export interface Turn extends Recorder {
  scenario: RecordedScenario;
  /** What the user types: the scenario's `message`, or else a greeting. */
  message: string;
  attempt: AttemptHandle;
  /** Aborts once the attempt has ended, which for a stuck client is before `act` has. */
  signal: AbortSignal;
  /** Keeps a text, such as a log, as evidence of this attempt. It is scrubbed. */
  keep: (name: string, text: string) => Promise<void>;
}

/** Makes the client act once. */
export interface Actor {
  /** Where its traffic will be. Attempts that name a directory can run side by side. */
  directory?: string;
  session?: string;
  /** Throws only if the driver itself broke; a client's failure is an outcome. */
  act(turn: Turn): Maybe<Outcome>;
  /** Called after the attempt has ended, however it did. */
  tidy?(turn: Turn): Maybe<void>;
}

export interface ClientTraits {
  /** Why it cannot serve a scenario, if that is so. */
  cannot?(scenario: RecordedScenario): string | undefined;
  /** How many attempts may be open at once, each in its own directory. One by default. */
  lanes?: number;
  /** Whether a scenario must run with no other attempt open, as one that restarts the server must. */
  needsQuiet?(scenario: RecordedScenario): boolean;
  /** Makes the client forget what it has kept, such as a cache. `explore` calls it between trials. */
  reset?(): Maybe<void>;
  close?(): Maybe<void>;
}

/** A client that needs a set-up before each attempt has `prepare`; any other acts as it is. */
export type Client = ClientTraits &
  (Actor | { prepare(scenario: RecordedScenario, signal: AbortSignal): Maybe<Actor> });

/** What a driver may settle for its side's proxy. The user's own options win. */
export interface Recording {
  upstream?: string;
  profile?: string;
  listen?: number;
  meta?: Record<string, string>;
  /** Scrubbed from the start, as `--secret-env` would have them. */
  secrets?: string[];
}

export interface Side {
  name: string;
  /** The user's options of these names, if given. */
  given: {
    upstream?: string;
    profile?: string;
    rules?: string[];
    opencode?: string;
    meta?: Record<string, unknown>;
  };
  patienceMs: number;
  /** Aborts when the run is stopped. */
  signal: AbortSignal;
  /** Shows progress. */
  say: (text: string) => void;
  /** Starts the side's proxy, once. A driver calls it only if it needs the proxy before it can act. */
  record(recording?: Recording): Promise<Recorder>;
  /** Runs when the side is over, however that comes, latest first. */
  defer(cleanUp: () => unknown): void;
}

/** Called once for each side, with the `COMMAND` of `--side NAME=COMMAND`. */
export type Driver = (command: string, side: Side) => Maybe<Client>;
