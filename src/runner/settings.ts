// Checks the options that `run` and `explore` share, whether they came from flags or from a program.
import { z } from 'zod';
import type { StartOptions } from '../daemon/start.js';
import { duration } from '../model/duration.js';
import { validate } from '../model/issues.js';
import { profileFiles } from '../profiles/files.js';
import { refuse } from '../rules/document.js';
import type { Driver } from './driver.js';
import { loadDriver, type ShippedDrivers } from './load-driver.js';
import { shellLine } from './shell-words.js';
import type { RunnerOptions } from './side-runner.js';

/** The name of the side that `command` makes. */
const COMMAND_SIDE = 'client';
const DEFAULT_PATIENCE = '60s';
const MAX_JOBS = 64;

export type NamedCommand = [name: string, command: string];

export interface ClientSettings {
  /** The client's executable and its arguments. It runs with no shell, as a side named `client`. */
  command?: readonly string[];
  /** In place of `command`: a name and a shell command for each build of the client. */
  sides?: readonly Readonly<NamedCommand>[];
  /** A shipped driver's name, a module's path, or the driver itself. The default runs a command. */
  driver?: string | Driver;
  /** How long the client may take before it is stuck. The default is 60 s. */
  patience?: string | number;
  /** A shell command that gets the output of a completed run on stdin, and exits 0 if it is right. */
  check?: string;
  /** A shell command that restores the upstream's state before every attempt. */
  reset?: string;
  /** How many attempts may run at once. */
  jobs?: string | number;
  /** For a driver that starts an agent itself: the path of OpenCode's binary, or a version. */
  opencode?: string;
  /** For such a driver: the command of an ACP agent to start in OpenCode's place. */
  agent?: string;
}

/** What the caller provides: the shipped parts, the proxy's options, and the ways to report and stop. */
export interface Host extends Pick<
  RunnerOptions,
  'profiles' | 'serve' | 'say' | 'signal' | 'crash'
> {
  drivers: ShippedDrivers;
}

const sideName = z
  .string()
  .regex(/^\w[\w.+-]{0,39}$/, 'expected a name of up to 40 letters, digits or _ . + -');
const shellCommand = z.string().regex(/\S/, 'expected a command').optional();

export function countUpTo(most: number): z.ZodType<number> {
  return z.coerce
    .string()
    .refine(
      (text) => /^[1-9]\d*$/.test(text) && Number(text) <= most,
      `expected a whole number from 1 to ${most}`,
    )
    .transform(Number);
}

export function flagValue<T>(flag: string, schema: z.ZodType<T>, value: unknown): T {
  const result = validate(schema, value);
  return result.problems
    ? refuse(result.problems, ({ message }) => `${flag}: ${message}`)
    : result.value;
}

export function sidesOf({ command, sides = [] }: ClientSettings): NamedCommand[] {
  if (command && sides.length > 0) refuse(['give either --side or -- COMMAND, and not both']);
  if (command?.[0]) return [[COMMAND_SIDE, shellLine(command)]];
  if (sides.length === 0)
    refuse(['name the client: give its command after --, or give --side NAME=COMMAND']);
  const names = sides.map(([name]) => flagValue('--side', sideName, name));
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated) refuse([`--side: ${repeated} is given twice`]);
  return sides.map((side) => [...side]);
}

/** A plain command gets the `http` profile, unless the user or a rule file chooses another. */
function withDefaultProfile(serve: StartOptions, { command }: ClientSettings): StartOptions {
  const isChosen = serve.profile !== undefined || profileFiles(serve.rules ?? []).length > 0;
  return command && !isChosen ? { ...serve, profile: 'http' } : serve;
}

/** Checks the settings and loads the driver. */
export async function runnerOptions(
  settings: ClientSettings,
  { drivers, ...host }: Host,
): Promise<RunnerOptions> {
  const patienceMs = flagValue('--patience', duration, settings.patience ?? DEFAULT_PATIENCE);
  const checked = {
    patienceMs,
    check: flagValue('--check', shellCommand, settings.check),
    reset: flagValue('--reset', shellCommand, settings.reset),
    jobs: flagValue('--jobs', countUpTo(MAX_JOBS).optional(), settings.jobs),
  };
  const stopped = AbortSignal.any([host.signal, ...(host.crash ? [host.crash] : [])]);
  return {
    ...host,
    ...checked,
    ...(await loadDriver(drivers, settings.driver ?? 'command', patienceMs, stopped)),
    serve: withDefaultProfile(host.serve, settings),
    argv: settings.command,
    opencode: settings.opencode,
    agent: flagValue('--agent', shellCommand, settings.agent),
  };
}
