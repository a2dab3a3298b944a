import { validate } from '../model/issues.js';
import { profileFiles } from '../profiles/files.js';
import { profiles } from '../integrations/profiles.js';
import { refuse } from '../rules/document.js';
import { serviceOptions, type ServiceInput } from '../daemon/options.js';
import { startDaemon, type Faultline } from '../daemon/start.js';
import { banner, liveView, unusedList } from './live-view.js';
import { exitSoon, isLogging, onStopSignal, say, warn } from './terminal.js';
import { flagOfUpstream, readUpstreamFlags, valuesInVariable } from './upstream-flags.js';

const MAX_REMEMBERED_WARNINGS = 200;

export interface ServeFlags {
  upstream?: string[];
  listen?: string[];
  forward?: boolean;
  forwardListen?: string;
  control?: string;
  profile?: string[];
  rules?: string[];
  captures?: string;
  name?: string;
  meta?: string[];
  bodies?: string;
  secretEnv?: string[];
  seed?: string;
  logLevel?: string;
}

const flagOf = (key: string): string =>
  key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
const variableOf = (key: string): string =>
  `FAULTLINE_${flagOf(key).replace('-', '_').toUpperCase()}`;

export function pairs(flag: string, form: string, values: string[] = []): Record<string, string> {
  return Object.fromEntries(
    values.map((pair) => {
      const mark = pair.indexOf('=');
      return mark > 0
        ? [pair.slice(0, mark), pair.slice(mark + 1)]
        : refuse([`${flag}: expected ${form}`]);
    }),
  );
}

function readSwitch(name: string, value: string | undefined): boolean | undefined {
  if (value === undefined) return undefined;
  if (!/^(1|true|0|false)$/i.test(value)) refuse([`${name}: expected 1, true, 0 or false`]);
  return /^(1|true)$/i.test(value);
}

/** A flag wins over its variable, and an empty variable counts as unset. */
export function readOptions(flags: ServeFlags, replay?: ServiceInput['replay']): ServiceInput {
  const variable = (key: string): string | undefined =>
    process.env[variableOf(key)]?.trim() || undefined;
  const one = (key: keyof ServeFlags): string | undefined =>
    (flags[key] as string | undefined) ?? variable(key);
  const many = (key: 'rules' | 'meta' | 'secretEnv'): string[] | undefined =>
    flags[key] ??
    variable(key)
      ?.split(/\s*,\s*/)
      .filter(Boolean);
  const seed = one('seed');
  if (seed !== undefined && !/^-?\d+$/.test(seed)) refuse(['--seed: expected a whole number']);
  const forward = flags.forward ?? readSwitch(variableOf('forward'), variable('forward'));
  const upstreams = readUpstreamFlags(
    (key) => flags[key] ?? (replay && key === 'upstream' ? [] : valuesInVariable(variable(key))),
    warn,
  );
  if (replay && upstreams.upstream) refuse(['--upstream: in a replay, expected NAME=URL']);
  const input = {
    ...upstreams,
    forward,
    forwardListen: one('forwardListen'),
    control: one('control'),
    rules: many('rules'),
    captures: one('captures'),
    name: one('name'),
    meta: pairs('--meta', 'KEY=VALUE', many('meta')),
    bodies: one('bodies'),
    secretEnv: many('secretEnv'),
    seed: seed === undefined ? undefined : Number(seed),
    logLevel: one('logLevel'),
    token: variable('token'),
    replay,
  };
  const { problems } = validate(serviceOptions, input);
  const source = (path: PropertyKey[]): string => {
    const key = String(path[0]);
    if (key === 'upstreams') return flagOfUpstream(path);
    return key in flags ? `--${flagOf(key)}` : variableOf(key);
  };
  if (problems) refuse(problems.map(({ path, message }) => `${source(path)}: ${message}`));
  return input as ServiceInput;
}

/** Returns a function that prints each distinct warning only once. */
export function warnOnce(): (message: string) => void {
  const warned = new Set<string>();
  return (message) => {
    if (warned.has(message)) return;
    if (warned.size >= MAX_REMEMBERED_WARNINGS) warned.clear();
    warned.add(message);
    warn(message);
  };
}

function showGeneratedToken({ token }: Faultline, options: ServiceInput): void {
  if (!token || options.token) return;
  const show = isLogging() ? warn : say;
  show(
    `The control port is open beyond loopback, so it needs this token: FAULTLINE_TOKEN=${token}`,
  );
}

/**
 * Starts the proxy for `faultline stdio` without `--attach`. Several may run at once, so it takes a
 * free port. Stdout belongs to the agent, so the ready line goes to stderr.
 */
export async function recordStdio(flags: ServeFlags): Promise<Faultline> {
  const options = readOptions(flags);
  const bringsProfile = profileFiles(options.rules ?? []).length > 0;
  const faultline = await startDaemon(profiles, {
    ...options,
    profile: options.profile ?? (bringsProfile ? undefined : 'acp'),
    control: options.control ?? 0,
    stdioOnly: true,
    onWarning: warnOnce(),
  });
  showGeneratedToken(faultline, options);
  const ready = { control: faultline.control, capture: faultline.capture };
  say(JSON.stringify(ready), { ...ready, msg: 'recording' });
  return faultline;
}

export async function serve(flags: ServeFlags, replay?: ServiceInput['replay']): Promise<void> {
  const options = readOptions(flags, replay);
  const showLive = process.stderr.isTTY && !isLogging() ? liveView(say) : undefined;
  const stopped = new Promise<void>((resolve) => onStopSignal(resolve));
  const faultline = await startDaemon(profiles, {
    ...options,
    onRecord(record) {
      showLive?.(record);
      if (record.type === 'run.end' && record.unused) say(unusedList(record.unused));
    },
    onWarning: warnOnce(),
  });
  const { proxy, upstreams, forward, ca, control, capture, upstream } = faultline;
  const ready = { proxy, upstreams, forward, ca, control, capture };
  say(banner(faultline), { ...ready, upstream, msg: 'recording' });
  showGeneratedToken(faultline, options);
  process.stdout.write(`${JSON.stringify(ready)}\n`);
  try {
    await Promise.race([stopped, faultline.closed]);
    await faultline.close();
  } finally {
    // A connection attempt to an upstream that never answers would keep the process alive.
    exitSoon();
  }
}
