import { drivers } from '../integrations/drivers.js';
import { profiles } from '../integrations/profiles.js';
import { refuse } from '../rules/document.js';
import { runWithSettings, type RunnerResult } from '../runner/run.js';
import type { ClientSettings, Host, NamedCommand } from '../runner/settings.js';
import { readOptions, warnOnce, type ServeFlags } from './serve.js';
import { supervise } from './supervise.js';

export interface ClientFlags extends ServeFlags {
  side?: string[];
  driver: string;
  patience: string;
  check?: string;
  reset?: string;
  jobs?: string;
  opencode?: string;
  agent?: string;
}

export interface RunFlags extends ClientFlags {
  scenario?: string[];
  tries: string;
}

function readSide(pair: string): NamedCommand {
  const [, name = '', command = ''] =
    /^([^=]*)=(.*\S.*)$/s.exec(pair) ?? refuse(['--side: expected NAME=COMMAND']);
  return [name, command];
}

/** Turns the flags that `run` and `explore` share into options, and does the work with them. */
export function withClient(
  command: string[],
  flags: ClientFlags,
  work: (client: ClientSettings, host: Host) => Promise<RunnerResult>,
): Promise<void> {
  // Without this, the value of a mistyped flag would be taken for the client's command.
  if (command.length > 0 && process.argv.at(-command.length - 1) !== '--')
    refuse(["unexpected argument; put -- before the client's command"]);
  const { driver, patience, check, reset, jobs, opencode, agent } = flags;
  const client = {
    driver,
    patience,
    check,
    reset,
    jobs,
    opencode,
    agent,
    command: command.length > 0 ? command : undefined,
    sides: flags.side?.map(readSide),
  };
  return supervise({ ...readOptions(flags), onWarning: warnOnce() }, (options) =>
    work(client, { ...options, profiles, drivers }),
  );
}

export function runCommand(command: string[], flags: RunFlags): Promise<void> {
  return withClient(command, flags, async (client, host) => {
    const settings = { ...client, scenarios: flags.scenario, tries: flags.tries };
    // The line on stdout stays short, and the report has the verdicts.
    const { captures, report, passed, error } = await runWithSettings(settings, host);
    return { captures, report, passed, error };
  });
}
