// A capture does not hold the command line that made it, so `run` saves beside it the command that
// repeats each scenario. A report prints these with its failures.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { readJsonFile } from '../capture/json-file.js';

const FILE = 'commands.json';

/** `commands` maps a scenario's ID to a shell command, which must be redacted already. */
export function saveRepeatCommands(directory: string, commands: Record<string, string>): void {
  writeFileSync(join(directory, FILE), `${JSON.stringify(commands, null, 2)}\n`);
}

export function readRepeatCommands(directory: string): Map<string, string> {
  const commands = readJsonFile(join(directory, FILE), z.record(z.string(), z.string()));
  return new Map(Object.entries(commands ?? {}));
}
