import { z } from 'zod';
import { captureName } from '../model/control.js';
import { wireText } from '../model/match.js';
import { bodyMode } from '../model/records.js';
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

const upstream = z
  .string()
  .refine(
    (value) => /^https?:\/\//i.test(value) && URL.canParse(value),
    'expected a URL that starts with http:// or https://',
  );

export const serviceOptions = z.strictObject({
  upstream: upstream.default(defaults.upstream),
  listen: address.prefault(defaults.listen),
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
