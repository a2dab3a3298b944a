import { setMaxListeners } from 'node:events';
import { formatDuration } from '../model/duration.js';
import { errorFacts, FaultlineError } from '../model/errors.js';
import type { ProfileCatalogue } from '../profiles/catalogue.js';
import { redactText } from '../redaction/index.js';
import { givenSecrets } from '../daemon/given-secrets.js';
import { mergeUpstreams } from '../daemon/options.js';
import { startDaemon, type Faultline, type StartOptions } from '../daemon/start.js';
import type { Client, Driver, Recorder, Recording } from './driver.js';
import { LATE, within } from './patience.js';

/** How long to wait for one clean-up function before going on to the next. */
export const CLEAN_UP_MS = 10_000;

export interface RunnerOptions {
  profiles: ProfileCatalogue;
  driver: Driver;
  /** How long the driver may take to start, or to prepare an attempt. */
  setUpMs: number;
  /** The proxy's options, as the user gave them. */
  serve: StartOptions;
  opencode?: string;
  agent?: string;
  /** The words of the only side's command, if it is to run with no shell. */
  argv?: readonly string[];
  /** The commands of `--check` and `--reset`. */
  check?: string;
  reset?: string;
  /** The most attempts at once. By default, as many as the driver has lanes. */
  jobs?: number;
  patienceMs: number;
  say: (text: string) => void;
  /** Stops the run at the user's wish, which is no error. */
  signal: AbortSignal;
  /**
   * Stops the run with the signal's reason as its error. Only the owner of the process can see the
   * driver fail outside our calls to it, as in a timer, and this is how the owner tells us.
   */
  crash?: AbortSignal;
}

/** One side of a run: it starts the driver and the proxy, and cleans up after both. */
export class SideRunner {
  /** Aborts when the run is stopped, the driver crashes, or this side's capture cannot be written. */
  readonly signal: AbortSignal;
  proxy: Faultline | undefined;
  #stop = new AbortController();
  #recorder: Promise<Recorder> | undefined;
  #deferred: (() => unknown)[] = [];
  #isClosed = false;

  /** Call `open` next, and `close` whatever happens. `captureSuffix` ends the capture's name. */
  constructor(
    readonly name: string,
    readonly options: RunnerOptions,
    private readonly captureSuffix = '',
  ) {
    const { signal, crash } = options;
    this.signal = AbortSignal.any([signal, this.#stop.signal, ...(crash ? [crash] : [])]);
    // Every open attempt listens, and Node would warn of a leak above ten.
    setMaxListeners(0, this.signal);
  }

  async open(command: string): Promise<Client> {
    const { driver, serve, argv, opencode, agent, patienceMs } = this.options;
    const client = await this.callDriver('start', () =>
      driver(command, {
        name: this.name,
        argv,
        given: {
          upstream: serve.upstream,
          upstreams: serve.upstreams,
          profile: serve.profile,
          rules: serve.rules,
          opencode,
          agent,
          meta: serve.meta,
        },
        patienceMs,
        signal: this.signal,
        say: (text) => this.#say(text),
        record: (recording) => this.record(recording),
        defer: (cleanUp) => this.#defer(cleanUp),
      }),
    );
    if (typeof client !== 'object' || client === null || !('act' in client || 'prepare' in client))
      throw new FaultlineError('invalid', 'the driver must give an object with `act` or `prepare`');
    this.#defer(() => client.close?.());
    await this.record();
    return client;
  }

  record(recording: Recording = {}): Promise<Recorder> {
    return (this.#recorder ??= this.#startProxy(recording));
  }

  /** Calls the driver with a time limit. `what` completes the error "the driver could not ...". */
  async callDriver<T>(what: string, work: () => T | Promise<T>): Promise<T> {
    const { setUpMs } = this.options;
    const result = await within(setUpMs, this.signal, work).catch((error: unknown) => {
      throw this.driverError(error, what);
    });
    if (result !== LATE) return result;
    throw new FaultlineError(
      'failed',
      `the driver did not ${what} within ${formatDuration(setUpMs)}`,
    );
  }

  /** Stops all of this side's attempts, which then throw this error. */
  stop(error: unknown): void {
    this.#stop.abort(error);
  }

  /** Stops the side because one of its attempts has failed, and rethrows the error. */
  abandon(error: unknown): never {
    this.stop(error);
    throw error;
  }

  /** Cleans up and closes the capture. After that it throws if the driver has crashed. */
  async close(): Promise<void> {
    this.#stop.abort();
    // A client may make last calls as it is shut down.
    this.proxy?.markCleanUp();
    for (let next = this.#deferred.pop(); next; next = this.#deferred.pop()) {
      await within(CLEAN_UP_MS, undefined, next).catch((error: unknown) =>
        this.#say(`faultline: warning: ${this.driverError(error, 'clear up').message}`),
      );
    }
    this.#isClosed = true;
    await this.#recorder?.catch(() => undefined);
    await this.proxy?.close();
    const { crash } = this.options;
    if (crash?.aborted) throw this.driverError(crash.reason, 'run');
  }

  driverError(error: unknown, what: string): FaultlineError {
    const { message } = errorFacts(error);
    return error instanceof FaultlineError
      ? Object.assign(error, { message: this.#scrub(message) })
      : new FaultlineError('failed', this.#scrub(`the driver could not ${what}: ${message}`));
  }

  #say(text: string): void {
    this.options.say(this.#scrub(text));
  }

  /** A driver's messages may quote a secret, even before the proxy and its scrubber have started. */
  #scrub(text: string): string {
    return this.proxy?.scrub(text) ?? redactText(text, givenSecrets(this.options.serve));
  }

  /** A driver that timed out may still start things after `close`. Those are cleaned up at once. */
  #defer(cleanUp: () => unknown): void {
    if (this.#isClosed) within(CLEAN_UP_MS, undefined, cleanUp).catch(() => undefined);
    else this.#deferred.push(cleanUp);
  }

  async #startProxy({
    upstream,
    upstreams,
    defaultUpstream,
    profile,
    listen = 0,
    meta,
    secrets,
  }: Recording): Promise<Recorder> {
    this.signal.throwIfAborted();
    const { serve } = this.options;
    const proxy = await startDaemon(this.options.profiles, {
      ...serve,
      // A driver that names its upstreams decides which of them a plain --upstream is.
      upstream: upstreams ? undefined : (serve.upstream ?? upstream),
      upstreams: mergeUpstreams(upstreams, serve.upstreams),
      defaultUpstream: serve.defaultUpstream ?? defaultUpstream,
      profile: serve.profile ?? profile,
      listen: serve.listen ?? listen,
      control: serve.control ?? 0,
      name: [serve.name, this.name + this.captureSuffix].filter(Boolean).join('-'),
      meta: { ...meta, ...serve.meta },
      secrets,
    });
    this.proxy = proxy;
    if (proxy.forward && !this.captureSuffix)
      this.#say(`${this.name}: the forward proxy is ${proxy.forward} (HTTP/1.1 only)`);
    proxy.closed.catch((error: unknown) => this.#stop.abort(error));
    const { proxy: proxyUrl, control: controlUrl, forward, ca, token, client: control } = proxy;
    return { proxyUrl, upstreams: proxy.upstreams, forward, ca, controlUrl, token, control };
  }
}
