import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { errorFacts } from '../model/errors.js';
import { unknownWord } from '../model/suggest.js';
import { refuse } from '../rules/document.js';
import type { RunnerOptions } from './side-runner.js';
import type { Driver } from './driver.js';
import { within } from './patience.js';

/** A driver module gets at least this long to start, even if the patience is shorter. */
const MIN_SET_UP_MS = 10_000;

export type ShippedDrivers = ReadonlyMap<string, () => Promise<Driver>>;

async function loadModule(file: string, shipped: ShippedDrivers): Promise<Driver> {
  if (!existsSync(file)) {
    const problem = /[/\\.]/.test(file)
      ? `${file}: no such file`
      : unknownWord('driver', file, shipped.keys());
    refuse([`--driver: ${problem}`]);
  }
  const loaded = (await import(pathToFileURL(resolve(file)).href).catch((error: unknown) =>
    refuse([`--driver: ${file}: cannot be loaded (${errorFacts(error).message})`]),
  )) as { default?: unknown };
  if (typeof loaded.default === 'function') return loaded.default as Driver;
  return refuse([
    `--driver: ${file}: its default export must be a function, (command, side) => client`,
  ]);
}

/** A shipped driver has timeouts of its own, so only a user's module is given a time limit. */
export async function loadDriver(
  shipped: ShippedDrivers,
  wanted: string | Driver,
  patienceMs: number,
  signal: AbortSignal,
): Promise<Pick<RunnerOptions, 'driver' | 'setUpMs'>> {
  const setUpMs = Math.max(patienceMs, MIN_SET_UP_MS);
  if (typeof wanted === 'function') return { driver: wanted, setUpMs };
  const load = shipped.get(wanted);
  if (load) return { driver: await load(), setUpMs: Infinity };
  return {
    driver: (await within(Infinity, signal, () => loadModule(wanted, shipped))) as Driver,
    setUpMs,
  };
}
