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
import type { Endpoint } from '../engine/endpoint.js';
import { FaultlineError } from '../model/errors.js';
import type { CaptureRecord } from '../model/records.js';
import { redactText } from '../redaction/index.js';
import type { ProfileCatalogue } from '../profiles/catalogue.js';
import { checked, refuse } from '../rules/document.js';
import { loadRuleFiles } from '../rules/files.js';
import {
  dialectOf,
  openEndpoints,
  planEndpoints,
  withOrigin,
  type PlannedEndpoint,
} from './endpoints.js';
import type { ForwardPort } from './forward-port.js';
import { checkGivenSecrets, givenSecrets } from './given-secrets.js';
import { listen, type OpenPort } from './ports.js';
import { createLog } from './log.js';
import { FREE_PORT, serviceOptions, STDIO, type ServiceInput } from './options.js';
import { Runs } from './runs.js';
import { combinePolicies } from './shared-privacy.js';

export interface StartOptions extends ServiceInput {
  /** Sees each record, redacted, as it gets its line. It must not change it. */
  onRecord?: (record: CaptureRecord) => void;
  onWarning?: (message: string) => void;
  /** Records only the taps that attach: it has no upstream, and `proxy` is empty. */
  stdioOnly?: boolean;
}

export interface Faultline {
  /** The URL to give the client in place of the upstream's, or of the first upstream's. */
  readonly proxy: string;
  /** The URL to give the client for each named upstream. Absent if there are none. */
  readonly upstreams?: Record<string, string>;
  /** With `forward`: the URL to give the client as HTTP_PROXY and HTTPS_PROXY. */
  readonly forward?: string;
  /** With `forward`: the file of the certificate authority that the client must trust. */
  readonly ca?: string;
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
  /**
   * Marks a directory's traffic, or else all traffic, as clean-up until the returned function is called.
   * Such traffic belongs to no attempt, and no rule fires on it.
   */
  markCleanUp(directory?: string): () => void;
  /** Settles once it has stopped, and rejects if that was because it could not write. */
  readonly closed: Promise<void>;
  /** Finishes the capture, and closes the ports. */
  close(): Promise<void>;
}

/** A proxy that is its own upstream would forward each request to itself for ever. */
function refuseLoop({ upstream }: Endpoint, { address }: OpenPort): void {
  if (upstream.isReplay || upstream.name === STDIO) return;
  const { hostname, port } = new URL(upstream.name);
  const host = hostname === 'localhost' ? '127.0.0.1' : hostname.replace(/^\[|\]$/g, '');
  const everywhere = address.address === '0.0.0.0' || address.address === '::';
  const isSelf = host === address.address || (everywhere && isLoopback(host));
  if (isSelf && Number(port) === address.port) {
    refuse(['--upstream is the address that the proxy itself listens on']);
  }
}

/** A tap attaches to the control port, and gives its upstream's name as the path. */
function addressForClients(
  { name, url, isDefault }: PlannedEndpoint,
  port: OpenPort | undefined,
  control: OpenPort,
): string | undefined {
  if (name === undefined || (isDefault && port)) return port?.url;
  return port ? withOrigin(url, port.url) : `${control.url}/${name}`;
}

/** Runs the proxy in this process. It resolves when all of its ports listen. */
export async function startDaemon(
  profiles: ProfileCatalogue,
  { onRecord, onWarning, stdioOnly, ...input }: StartOptions = {},
): Promise<Faultline> {
  const options = checked(serviceOptions, input);
  const log = options.logLevel && createLog(options.logLevel);
  const warn =
    onWarning ??
    ((message: string): void => (log ? log.warn(message) : process.emitWarning(message)));
  const plans = await planEndpoints(profiles, options, stdioOnly);
  const dialect = dialectOf(plans);
  const rules = loadRuleFiles(dialect, options.rules);
  rules.warnings.forEach((warning) => warn(warning));
  checkGivenSecrets(input, warn);
  const exposed = !isLoopback(options.control.host);
  const token = options.token ?? (exposed ? randomBytes(24).toString('base64url') : undefined);
  const [{ profile }, ...others] = plans;
  const privacy = combinePolicies([profile.privacy, ...others.map((it) => it.profile.privacy)]);
  const secrets = givenSecrets({ ...input, token }, privacy);
  const endpoints = await openEndpoints(plans, options, secrets);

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
  const runs = new Runs(options, endpoints, dialect, rules, secrets, {
    onRecord,
    onFailure,
    warn,
    log,
  });
  const portOf = new Map<Endpoint, OpenPort>();
  let forward: ForwardPort | undefined;
  let control: OpenPort;
  try {
    for (const endpoint of endpoints.filter(({ url }) => url !== STDIO)) {
      // Loaded only here, so that a proxy for stdio alone starts sooner.
      const { createProxyServer } = await import('../transports/http/server.js');
      const server = await createProxyServer(() => runs.run, endpoint, warn);
      const port = await listen(server, endpoint.listen, `--listen ${endpoint.name ?? ''}`.trim());
      ports.push(port);
      for (const each of endpoints) refuseLoop(each, port);
      portOf.set(endpoint, port);
    }
    if (options.forward || options.forwardListen) {
      // Loaded only here, because the certificate library is large.
      const { openForwardPort } = await import('./forward-port.js');
      const address = options.forwardListen ?? FREE_PORT;
      forward = await openForwardPort(() => runs.run, endpoints, portOf, address, warn);
      ports.push(forward);
      for (const each of endpoints) refuseLoop(each, forward);
    }
    control = await listen(createControlServer(runs, token), options.control, '--control');
    ports.push(control);
  } catch (error) {
    runs.run.pauses.stop();
    runs.run.capture.discard();
    await Promise.all(ports.map((port) => port.close()));
    throw error;
  }

  const addresses = endpoints.map((it) => [
    it.name,
    addressForClients(it, portOf.get(it), control),
  ]);
  runs.url = addresses[0]?.[1];
  if (endpoints[0].name) runs.upstreams = Object.fromEntries(addresses) as Record<string, string>;

  const closed = stopping.then(async () => {
    runs.run.finish();
    await release();
    if (failure) throw failure;
  });
  return {
    proxy: runs.url ?? '',
    upstreams: runs.upstreams,
    forward: forward?.url,
    ca: forward?.ca,
    control: control.url,
    get capture() {
      return runs.run.capture.directory;
    },
    upstream: runs.run.capture.facts.upstream,
    profile: {
      name: dialect.vocabulary.name,
      exampleRule: profile.exampleRule ?? [...rules.rules.keys()][0],
    },
    token,
    client: new ControlClient(control.url, { token }),
    scrub: (text) => redactText(text, secrets),
    markCleanUp: (directory) => runs.run.placement.markCleanUp(directory),
    closed,
    close() {
      stop();
      return closed;
    },
  };
}
