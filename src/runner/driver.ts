import type { AttemptHandle, ControlClient } from '../daemon/control/client.js';
import type { UpstreamInput } from '../daemon/options.js';
import type { RecordedScenario } from '../model/scenario.js';

type Maybe<T> = T | Promise<T>;

/** How one call of `act` ended. `text` is the result that the client's user would see. */
export interface Outcome {
  status: 'completed' | 'failed' | 'stuck';
  text: string;
  /** The client says that it stopped the work, as its user had asked. The status is then `completed`. */
  stopped?: boolean;
  /** The client's own word for its state, and the error that it shows. */
  clientStatus?: string;
  error?: string;
  /** How the client's process ended, if it has one. */
  exitCode?: number;
  signal?: string;
  /** If the client crashed: one line that says how. */
  crash?: string;
  /** What `--check` made of a completed run. The runner sets it, and a driver does not. */
  check?: 'passed' | 'failed';
}

/** What the user of a stuck client sees. */
export type StuckState = Pick<Outcome, 'text' | 'clientStatus' | 'error'>;

/** What the server says became of the client's last piece of work. */
export interface ServerOutcome {
  /** `stopped` means that it ended early with no error, and `not-started` that it never arrived. */
  status: 'finished' | 'failed' | 'stopped' | 'running' | 'not-started';
  /** The result that the server has. */
  text?: string;
  error?: string;
}

/** The note repeats what the client said, so that a scenario can expect the two to agree. */
export interface ServerOutcomeNote extends ServerOutcome {
  client: Outcome['status'] | 'stopped';
}

/** The addresses of a side's running proxy. */
export interface Recorder {
  /** The address to give the client. */
  proxyUrl: string;
  /** The address to give the client for each named upstream. `proxyUrl` is the first of them. */
  upstreams?: Record<string, string>;
  /** With `--forward`: the URL for HTTP_PROXY and HTTPS_PROXY, and the certificate file to trust. */
  forward?: string;
  ca?: string;
  controlUrl: string;
  /** The control token, if the control API needs one. */
  token: string | undefined;
  control: ControlClient;
}

/** The argument of `act`: everything that a driver needs to make the client act once. */
export interface Turn extends Recorder {
  scenario: RecordedScenario;
  /** What the user types: the scenario's `message`, or else a greeting. */
  message: string;
  attempt: AttemptHandle;
  /** Aborts when the attempt has ended. Use it to stop a client that is stuck. */
  signal: AbortSignal;
  /** Saves a text, such as a log, as evidence for this attempt. Credentials are removed from it. */
  keep: (name: string, text: string) => Promise<void>;
}

/** Makes the client act once. */
export interface Actor {
  /** The project directory that its requests name. Attempts need one each to run in parallel. */
  directory?: string;
  session?: string;
  /** Return `failed` if the client fails. Throw only if the driver itself is broken. */
  act(turn: Turn): Maybe<Outcome>;
  /**
   * Called if `act` outlasts the patience, while the attempt is still open. It may keep evidence, and
   * returns the text that the user has got so far, alone or with the client's status.
   */
  whenStuck?(turn: Turn): Maybe<string | StuckState>;
  /**
   * Called once the outcome is known, while the attempt is still open. It should ask the server directly,
   * not through the proxy, and give it a little time to settle. It returns undefined if it cannot tell.
   */
  askServer?(turn: Turn): Maybe<ServerOutcome | undefined>;
  /**
   * Called after the attempt has ended, whatever its outcome. Until it returns, the traffic of its
   * directory is marked as the driver's clean-up. With no directory, all traffic is.
   */
  tidy?(turn: Turn): Maybe<void>;
}

/** One way of using the client, such as a follow-up. The driver gets it as a scenario with no rules. */
export interface Workload extends Pick<RecordedScenario, 'id' | 'message' | 'setup'> {
  /** The right outcome is a failure, as when the model refuses a request. */
  shouldFail?: boolean;
}

export interface ClientTraits {
  /** What `explore` has the client do, the most ordinary first. By default it has one, with no setup. */
  workloads?: Workload[];
  /** Returns the reason why the driver cannot run a scenario, or undefined if it can. */
  cannot?(scenario: RecordedScenario): string | undefined;
  /** It follows the steps of `setup.script`, so it is also given the shipped scenarios that have them. */
  followsScripts?: boolean;
  /** How many attempts may be open at once, each in its own directory. One by default. */
  lanes?: number;
  /**
   * How many more attempts `explore` may keep open while they only wait for a fault that hangs. It then
   * also calls `prepare` for several attempts at once.
   */
  waitingLanes?: number;
  /** Whether a scenario must run alone, for example because it restarts the server. */
  needsQuiet?(scenario: RecordedScenario): boolean;
  /** Makes the client forget what it has kept, such as a cache. `explore` calls it between trials. */
  reset?(): Maybe<void>;
  /**
   * For a client that starts anew in every attempt, as a command does: whether the last attempt left
   * anything for the next. If it did not, `explore` need not check that the client still works.
   */
  hasKeptState?(): boolean;
  /** The driver can start a second side while this one runs: they share no port, file or server. */
  canRunTwice?: boolean;
  close?(): Maybe<void>;
}

/** What a driver returns. It has `act`, or `prepare` if each attempt needs a setup first. */
export type Client = ClientTraits &
  (Actor | { prepare(scenario: RecordedScenario, signal: AbortSignal): Maybe<Actor> });

/** The proxy options that a driver may choose. The user's own options override them. */
export interface Recording {
  upstream?: string;
  /** Named upstreams, in place of `upstream`. A server may start after the proxy does. */
  upstreams?: Record<string, UpstreamInput>;
  /** The one of `upstreams` that a rule or expectation is about if it names none. */
  defaultUpstream?: string;
  profile?: string;
  listen?: number;
  meta?: Record<string, string>;
  /** Values to scrub from the first line on, like those of `--secret-env`. */
  secrets?: string[];
}

/** What the runner offers a driver for one build of the client. */
export interface Side {
  name: string;
  /** The words of the side's command, if it was given after `--` and so needs no shell. */
  argv?: readonly string[];
  /** The user's options of these names, if given. */
  given: {
    upstream?: string;
    upstreams?: Record<string, UpstreamInput>;
    profile?: string;
    rules?: string[];
    opencode?: string;
    agent?: string;
    meta?: Record<string, unknown>;
  };
  patienceMs: number;
  /** Aborts when the run is stopped. */
  signal: AbortSignal;
  /** Shows progress. */
  say: (text: string) => void;
  /** Starts the side's proxy. Call it only to choose its options, or to get its address early. */
  record(recording?: Recording): Promise<Recorder>;
  /** Registers a clean-up for when the side ends, even by an error. The last registered runs first. */
  defer(cleanUp: () => unknown): void;
}

/** Called once for each side, with the `COMMAND` of `--side NAME=COMMAND`. */
export type Driver = (command: string, side: Side) => Maybe<Client>;
