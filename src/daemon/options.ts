import { z } from 'zod';
import { captureName } from '../model/control.js';
import { wireText } from '../model/match.js';
import { bodyMode } from '../model/records.js';
import { upstreamName } from '../model/upstreams.js';
import { defaults, logLevels } from './defaults.js';

const ADDRESS = /^(?:(?:\[([^\]]+)\]|([^:/\s]*)):)?(\d{1,5})$/;

export interface Address {
  host: string;
  port: number;
}

const address = z.union([z.string(), z.number()]).transform((value, context): Address => {
  const [, ipv6, name, port] = ADDRESS.exec(String(value)) ?? [];
  if (port === undefined || Number(port) > 65_535) {
    context.addIssue('expected PORT or HOST:PORT, with a port from 0 to 65535');
  }
  return { host: ipv6 ?? (name || '127.0.0.1'), port: Number(port) };
});

export const DEFAULT_LISTEN = address.parse(defaults.listen);
export const FREE_PORT = address.parse(0);

/** Stands for the URL of an upstream whose traffic comes through stdio taps. */
export const STDIO = 'stdio';

export const isHttpUrl = (value: string): boolean =>
  /^https?:\/\//i.test(value) && URL.canParse(value);
const NOT_A_URL = 'expected a URL that starts with http:// or https://';

const upstreamSettings = z.strictObject({
  /** Without a URL, these are settings for an upstream of the capture that is being replayed. */
  url: z
    .string()
    .refine((value) => value === STDIO || isHttpUrl(value), NOT_A_URL)
    .optional(),
  profile: z.string().min(1).optional(),
  listen: address.optional(),
});

/** A named upstream's URL, or its settings. */
export type UpstreamInput = string | z.input<typeof upstreamSettings>;

export function settingsOf(upstream: UpstreamInput = {}): z.input<typeof upstreamSettings> {
  return typeof upstream === 'string' ? { url: upstream } : upstream;
}

/** Adds `overrides` to `base`, name by name and setting by setting. */
export function mergeUpstreams(
  base: Record<string, UpstreamInput> = {},
  overrides: Record<string, UpstreamInput> = {},
): Record<string, UpstreamInput> {
  const merged = new Map(Object.entries(base));
  for (const [name, upstream] of Object.entries(overrides))
    merged.set(name, { ...settingsOf(merged.get(name)), ...settingsOf(upstream) });
  return Object.fromEntries(merged);
}

export const serviceOptions = z.strictObject({
  upstream: z
    .string()
    .refine((value) => !/^\w+=/.test(value), {
      message: 'give a named upstream as upstreams: { NAME: URL }',
      abort: true,
    })
    .refine(isHttpUrl, NOT_A_URL)
    .optional(),
  /** Named upstreams, in place of `upstream`. */
  upstreams: z
    .record(
      upstreamName,
      z.preprocess((it: UpstreamInput) => settingsOf(it), upstreamSettings),
    )
    .default({}),
  /**
   * The named upstream that a rule or expectation is about if it names none. It is treated as an unnamed
   * upstream is, and the others are only recorded until something names them.
   */
  defaultUpstream: upstreamName.optional(),
  /** With named upstreams, this is the first one's. */
  listen: address.optional(),
  /** Also opens a forward-proxy port, for clients that obey HTTP_PROXY and HTTPS_PROXY. */
  forward: z.boolean().optional(),
  /** That port's address, which implies `forward`. The default is a free port on loopback. */
  forwardListen: address.optional(),
  control: address.prefault(defaults.control),
  profile: z.string().min(1).optional(),
  rules: z.array(z.string()).default([]),
  captures: z.string().min(1).default(defaults.captures),
  name: captureName.default(defaults.name),
  meta: z.record(z.string(), wireText).default({}),
  bodies: bodyMode.default(defaults.bodies),
  secretEnv: z.array(z.string()).default([]),
  /** Values to scrub from the start. */
  secrets: z.array(z.string()).default([]),
  seed: z.int().default(defaults.seed),
  /** Logs pino's JSON lines on stderr. */
  logLevel: z.enum(logLevels).optional(),
  token: z
    .string()
    .regex(/^[!-~]+$/, 'expected printable ASCII with no spaces')
    .optional(),
  replay: z
    .strictObject({
      capture: z.string(),
      attempt: z.string().optional(),
      map: z.record(z.string(), z.string()).default({}),
      ignore: z.array(z.string().min(1)).default([]),
    })
    .optional(),
});
export type ServiceOptions = z.output<typeof serviceOptions>;
export type ServiceInput = z.input<typeof serviceOptions>;
