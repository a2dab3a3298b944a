/**
 * The daemon is the running proxy. `startDaemon` checks the options, loads the profile and rules, and
 * opens two kinds of port: one for each endpoint's traffic, and one for the control API (control/).
 *
 * The ports stay open while runs come and go. `Runs` holds the current one, and `POST /runs` replaces it
 * with a new one that has its own capture.
 */
import { randomBytes } from 'node:crypto';
import { ControlClient } from './control/client.js';
import { isLoopback } from './control/guards.js';
import { createControlServer } from './control/server.js';
import type { Endpoint, Endpoints } from '../engine/endpoint.js';
import type { Upstream } from '../engine/upstream.js';
import { FaultlineError } from '../model/errors.js';
import type { CaptureRecord } from '../model/records.js';
import type { Secrets } from '../redaction/secrets.js';
import { redactText } from '../redaction/text.js';
import type { ProfileCatalogue } from '../profiles/catalogue.js';
import { checked, refuse } from '../rules/document.js';
import { loadRuleFiles } from '../rules/files.js';
import { LiveUpstream } from '../transports/http/upstream/live.js';
import { checkGivenSecrets, givenSecrets } from './given-secrets.js';
import { listen, type OpenPort } from './ports.js';
import { createLog } from './log.js';
import { serviceOptions, type Address, type ServiceInput, type ServiceOptions } from './options.js';
import { Runs } from './runs.js';

export interface StartOptions extends ServiceInput {
  /** Sees each record, redacted, as it gets its line. It must not change it. */
  onRecord?: (record: CaptureRecord) => void;
  onWarning?: (message: string) => void;
  /** Records only the taps that attach: it has no upstream, and `proxy` is empty. */
  stdioOnly?: boolean;
}

export interface Faultline {
  /** The URL to give the client in place of the upstream's. */
  readonly proxy: string;
  readonly control: string;
  /** The current run's directory. */
  readonly capture: string;
  /** The upstream's URL, with its credentials redacted. */
  readonly upstream: string;
  /** The name of the profile in use, and one of its rules to try, if it has any. */
  readonly profile: { name: string; exampleRule: string | undefined };
  /** The control token, whether it was given or generated. */
  readonly token: string | undefined;
  readonly client: ControlClient;
  /** Redacts a text as a capture would, including every secret that has been seen so far. */
  readonly scrub: (text: string) => string;
  /** Settles once it has stopped, and rejects if that was because it could not write. */
  readonly closed: Promise<void>;
  /** Finishes the capture, and closes both ports. */
  close(): Promise<void>;
}

async function openUpstream(
  profiles: ProfileCatalogue,
  options: ServiceOptions,
  secrets: Secrets,
): Promise<Upstream> {
  if (!options.replay) return new LiveUpstream(options.upstream);
  const { loadReplay } = await import('../replay/upstream.js');
  return loadReplay(
    { ...options.replay, capture: profiles.openCapture(options.replay.capture) },
    secrets,
  );
}

/** A proxy that is its own upstream would forward each request to itself for ever. */
function refuseLoop({ upstream }: Endpoint, { address }: OpenPort): void {
  if (upstream.isReplay) return;
  const { hostname, port } = new URL(upstream.name);
  const host = hostname === 'localhost' ? '127.0.0.1' : hostname.replace(/^\[|\]$/g, '');
  const everywhere = address.address === '0.0.0.0' || address.address === '::';
  const isSelf = host === address.address || (everywhere && isLoopback(host));
  if (isSelf && Number(port) === address.port) {
    refuse(['--upstream is the address that the proxy itself listens on']);
  }
}

/** Runs the proxy in this process. It resolves when both ports listen. */
export async function startDaemon(
  profiles: ProfileCatalogue,
  { onRecord, onWarning, stdioOnly, ...input }: StartOptions = {},
): Promise<Faultline> {
  const options = checked(serviceOptions, input);
  const log = options.logLevel && createLog(options.logLevel);
  const warn =
    onWarning ??
    ((message: string): void => (log ? log.warn(message) : process.emitWarning(message)));
  const profile = await (options.replay
    ? profiles.forReplay(
        profiles.openCapture(options.replay.capture),
        options.profile,
        options.rules,
      )
    : profiles.choose(options.profile, options.rules));
  const rules = loadRuleFiles(profile, options.rules);
  rules.warnings.forEach((warning) => warn(warning));
  checkGivenSecrets(options, warn);
  const exposed = !isLoopback(options.control.host);
  const token = options.token ?? (exposed ? randomBytes(24).toString('base64url') : undefined);
  const secrets = givenSecrets({ ...options, token }, profile.privacy);
  const upstream = await openUpstream(profiles, options, secrets);
  if (stdioOnly) Object.assign(upstream, { name: 'stdio' });
  const endpoints: Endpoints = [{ name: undefined, upstream, profile }];
  /** The endpoints that get an HTTP port, and where each listens. */
  const addresses = new Map<Endpoint, Address>(stdioOnly ? [] : [[endpoints[0], options.listen]]);

  const ports: OpenPort[] = [];
  const release = (): Promise<unknown> =>
    Promise.all([
      ...ports.map((port) => port.close()),
      ...endpoints.map((endpoint) => endpoint.upstream.close()),
    ]);
  let failure: FaultlineError | undefined;
  let stop = (): void => undefined;
  const stopping = new Promise<void>((resolve) => (stop = resolve));
  const onFailure = (error: FaultlineError): void => {
    failure ??= error;
    stop();
  };
  const runs = new Runs(options, endpoints, profile, rules, secrets, {
    onRecord,
    onFailure,
    warn,
    log,
  });
  let control: OpenPort;
  try {
    for (const [endpoint, address] of addresses) {
      // Loaded only here, so that a proxy for stdio alone starts sooner.
      const { createProxyServer } = await import('../transports/http/server.js');
      const server = await createProxyServer(() => runs.run, endpoint, warn);
      const port = await listen(server, address, '--listen');
      ports.push(port);
      for (const each of endpoints) refuseLoop(each, port);
      runs.url ??= port.url;
    }
    control = await listen(createControlServer(runs, token), options.control, '--control');
    ports.push(control);
  } catch (error) {
    runs.run.pauses.stop();
    runs.run.capture.discard();
    await Promise.all(ports.map((port) => port.close()));
    throw error;
  }

  const closed = stopping.then(async () => {
    runs.run.finish();
    await release();
    if (failure) throw failure;
  });
  return {
    proxy: runs.url ?? '',
    control: control.url,
    get capture() {
      return runs.run.capture.directory;
    },
    upstream: runs.run.capture.facts.upstream,
    profile: {
      name: profile.vocabulary.name,
      exampleRule: profile.exampleRule ?? [...rules.rules.keys()][0],
    },
    token,
    client: new ControlClient(control.url, { token }),
    scrub: (text) => redactText(text, secrets),
    closed,
    close() {
      stop();
      return closed;
    },
  };
}
