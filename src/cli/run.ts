import { z } from 'zod';
import { drivers } from '../integrations/drivers.js';
import { profiles } from '../integrations/profiles.js';
import { duration } from '../model/duration.js';
import { validate } from '../model/issues.js';
import { refuse } from '../rules/document.js';
import type { RunnerOptions } from '../runner/side-runner.js';
import { loadDriver } from '../runner/load-driver.js';
import { run, type RunOptions, type RunResult } from '../runner/run.js';
import { readOptions, warnOnce, type ServeFlags } from './serve.js';
import { supervise } from './supervise.js';

export interface ClientFlags extends ServeFlags {
  side: string[];
  driver: string;
  patience: string;
  opencode?: string;
}

export interface RunFlags extends ClientFlags {
  scenario?: string[];
  tries: string;
}

const sideName = z
  .string()
  .regex(/^\w[\w.+-]{0,39}$/, 'expected a name of up to 40 letters, digits or _ . + -');
export const count = z
  .string()
  .regex(/^[1-9]\d{0,3}$/, 'expected a whole number from 1 to 9999')
  .transform(Number);

export function flagValue<T>(flag: string, schema: z.ZodType<T>, value: unknown): T {
  const result = validate(schema, value);
  return result.problems
    ? refuse(result.problems, ({ message }) => `${flag}: ${message}`)
    : result.value;
}

export function readSides(given: string[]): RunOptions['sides'] {
  const sides = given.map((pair): [string, string] => {
    const [, name, command] =
      /^([^=]*)=(.*\S.*)$/s.exec(pair) ?? refuse(['--side: expected NAME=COMMAND']);
    return [flagValue('--side', sideName, name), command ?? ''];
  });
  const repeated = sides.find(([name], at) => sides.findIndex(([other]) => other === name) !== at);
  return repeated ? refuse([`--side: ${repeated[0]} is given twice`]) : sides;
}

/** Loads the driver and does the work, for `run` and `explore` alike. */
export function withRunner(
  flags: ClientFlags,
  work: (options: RunnerOptions) => Promise<RunResult>,
): Promise<void> {
  const patienceMs = flagValue('--patience', duration, flags.patience);
  return supervise({ ...readOptions(flags), onWarning: warnOnce() }, async (options) => {
    const stopped = AbortSignal.any([options.signal, options.crash]);
    const driver = await loadDriver(drivers, flags.driver, patienceMs, stopped);
    return work({ ...options, ...driver, profiles, opencode: flags.opencode, patienceMs });
  });
}

export async function runCommand(flags: RunFlags): Promise<void> {
  const sides = readSides(flags.side);
  const tries = flagValue('--tries', count, flags.tries);
  const scenarios = flags.scenario ?? [];
  await withRunner(flags, (options) => run({ ...options, sides, tries, scenarios }));
}
