/**
 * Turns the options into endpoints, one for each upstream. `planEndpoints` only checks the options and
 * chooses the profiles, so that bad input is refused before any capture or port exists.
 */
import { readRecords, type CaptureFile } from '../capture/reader.js';
import type { Endpoint } from '../engine/endpoint.js';
import type { Profile } from '../engine/profile.js';
import type { Upstream } from '../engine/upstream.js';
import { mustBeNamed, NO_VOCABULARY } from '../model/labels.js';
import type { RecordOf } from '../model/records.js';
import { unknownWord } from '../model/suggest.js';
import type { ProfileCatalogue } from '../profiles/catalogue.js';
import { profileFiles } from '../profiles/files.js';
import type { Secrets } from '../redaction/secrets.js';
import type { Dialect } from '../rules/dialect.js';
import { refuse } from '../rules/document.js';
import { combineDialects } from '../rules/upstreams.js';
import { LiveUpstream } from '../transports/http/upstream/live.js';
import { defaults } from './defaults.js';
import {
  DEFAULT_LISTEN,
  FREE_PORT,
  isHttpUrl,
  STDIO,
  type Address,
  type ServiceOptions,
} from './options.js';
import { chooseProfile } from './upstream-profiles.js';

export interface EndpointPlan {
  name: string | undefined;
  /** The URL as it was given or recorded, or `STDIO`. */
  url: string;
  /** Set if a capture answers in place of the server. */
  replays?: CaptureFile;
  profile: Profile;
  listen: Address;
  isDefault?: boolean;
}

export type EndpointPlans = [EndpointPlan, ...EndpointPlan[]];

export function dialectOf(plans: EndpointPlans): Dialect {
  const named = plans.flatMap(({ name, profile }) => (name ? [[name, profile] as const] : []));
  return combineDialects(plans[0].profile, new Map(named), plans.find((it) => it.isDefault)?.name);
}

async function firstLineOf(capture: CaptureFile): Promise<RecordOf<'run.start'> | undefined> {
  for await (const [first] of readRecords(capture))
    if (first) return first.type === 'run.start' ? first : undefined;
  return undefined;
}

function refuseUnknownNames({ upstreams, defaultUpstream }: ServiceOptions, known: string[]): void {
  if (defaultUpstream !== undefined && !known.includes(defaultUpstream))
    refuse([`defaultUpstream: ${unknownWord('upstream', defaultUpstream, known)}`]);
  for (const [name, { url, profile }] of Object.entries(upstreams)) {
    if (known.includes(name)) continue;
    const flag = url ? '--upstream' : profile ? '--profile' : '--listen';
    const advice = known.length > 0 ? '' : '; no upstream has a name';
    refuse([`${flag}: ${unknownWord('upstream', name, known)}${advice}`]);
  }
}

function listenAddress(options: ServiceOptions, name: string, at: number): Address {
  return options.upstreams[name]?.listen ?? (at === 0 ? options.listen : undefined) ?? FREE_PORT;
}

async function planLive(
  profiles: ProfileCatalogue,
  options: ServiceOptions,
): Promise<EndpointPlan[]> {
  const given = Object.entries(options.upstreams).flatMap(([name, { url, profile }]) =>
    url === undefined ? [] : { name, url, own: profile },
  );
  refuseUnknownNames(
    options,
    given.map(({ name }) => name),
  );
  if (given.length > 0 && options.upstream !== undefined)
    refuse(['--upstream: give every upstream a name, as NAME=URL, or give just one with none']);
  const plans: EndpointPlan[] = [];
  for (const [at, { name, url, own }] of given.entries()) {
    const isDefault = name === options.defaultUpstream;
    const profile = await (isDefault
      ? profiles.choose(own ?? options.profile, options.rules)
      : chooseProfile(profiles, options, own, given.length));
    plans.push({ name, url, profile, listen: listenAddress(options, name, at), isDefault });
  }
  return plans;
}

/** Every recorded upstream is replayed, except one that the options give a URL. */
async function planReplay(
  profiles: ProfileCatalogue,
  options: ServiceOptions,
  capture: CaptureFile,
): Promise<EndpointPlan[]> {
  const { upstreams: recorded = [], vocabulary = NO_VOCABULARY } =
    (await firstLineOf(capture)) ?? {};
  refuseUnknownNames(
    options,
    recorded.map(({ name }) => name),
  );
  const declared = profileFiles(options.rules).map(({ value }) =>
    typeof value === 'string' ? value : value.name,
  );
  const available = [...profiles.names, ...declared];
  const plans: EndpointPlan[] = [];
  for (const [at, { name, url, profile: recordedProfile }] of recorded.entries()) {
    const given = options.upstreams[name];
    const wanted = given?.profile ?? (mustBeNamed(vocabulary, name) ? undefined : options.profile);
    if (wanted === undefined && !available.includes(recordedProfile)) {
      const advice = `give it with --profile ${name}=FILE`;
      refuse([
        `${capture.file}: ${name} was recorded under the profile ${recordedProfile}; ${advice}`,
      ]);
    }
    const profile = await profiles.choose(wanted ?? recordedProfile, options.rules);
    plans.push({
      name,
      url: given?.url ?? url,
      replays: given?.url === undefined && url !== STDIO ? capture : undefined,
      profile,
      listen: listenAddress(options, name, at),
      isDefault: name === vocabulary.defaultUpstream,
    });
  }
  return plans;
}

export async function planEndpoints(
  profiles: ProfileCatalogue,
  options: ServiceOptions,
  stdioOnly = false,
): Promise<EndpointPlans> {
  const replays = options.replay && profiles.openCapture(options.replay.capture);
  const [first, ...others] = await (replays
    ? planReplay(profiles, options, replays)
    : planLive(profiles, stdioOnly ? { ...options, upstreams: {} } : options));
  if (first) return [first, ...others];
  const profile = await (replays
    ? profiles.forReplay(replays, options.profile, options.rules)
    : profiles.choose(options.profile, options.rules));
  // The forward port of a replay answers for the server that was recorded.
  const recorded = replays && (await firstLineOf(replays))?.upstream;
  const fallback = recorded && isHttpUrl(recorded) ? recorded : defaults.upstream;
  const url = stdioOnly ? STDIO : (options.upstream ?? fallback);
  return [{ name: undefined, url, replays, profile, listen: options.listen ?? DEFAULT_LISTEN }];
}

/** Taps carry this endpoint's traffic to their own agents, so it has no port and no server. */
const noServer: Upstream = {
  name: STDIO,
  isReplay: false,
  send() {
    throw new Error('an upstream on stdio takes no HTTP requests');
  },
  close: () => Promise.resolve(),
};

async function openUpstream(
  { name, url, replays, profile, isDefault }: EndpointPlan,
  { replay }: ServiceOptions,
  secrets: Secrets,
): Promise<Upstream> {
  if (url === STDIO) return noServer;
  // A named upstream's path is part of the address that clients get, so it is not added again here.
  if (!replays || !replay) return new LiveUpstream(name && !isDefault ? new URL(url).origin : url);
  const { loadReplay } = await import('../replay/upstream.js');
  const { scopeOf } = profile.privacy;
  return loadReplay({ ...replay, capture: replays, upstream: name, scopeOf }, secrets);
}

/** An endpoint, with the options that it was made from. */
export type PlannedEndpoint = Endpoint & EndpointPlan;
export type PlannedEndpoints = readonly [PlannedEndpoint, ...PlannedEndpoint[]];

export async function openEndpoints(
  [first, ...others]: EndpointPlans,
  options: ServiceOptions,
  secrets: Secrets,
): Promise<PlannedEndpoints> {
  const open = async (plan: EndpointPlan): Promise<PlannedEndpoint> => ({
    ...plan,
    upstream: await openUpstream(plan, options, secrets),
  });
  return [await open(first), ...(await Promise.all(others.map(open)))];
}

/** A named upstream's URL with another origin, and without the user, password and query. */
export function withOrigin(url: string, origin = new URL(url).origin): string {
  const { pathname } = new URL(url);
  // `URL` adds a slash where there was no path, and a client that appends a path would double it.
  const hasPath = pathname !== '/' || /^[^?#]*\/(?:[?#]|$)/.test(url);
  return hasPath ? origin + pathname : origin;
}
