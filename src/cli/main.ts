#!/usr/bin/env node
/**
 * The `faultline` command. `program.ts` declares every subcommand and its flags, and loads the code
 * for one only when it is chosen. That code turns the flags into options and calls the library.
 *
 * This folder owns the process: its signals, its exit code and its output. Stdout carries only what
 * programs read, such as a report or one line of JSON. Text for people goes to stderr, through
 * `terminal.ts`. To fail, a subcommand throws a FaultlineError, which is printed without a stack.
 */
import { CommanderError } from 'commander';
import { errorFacts, FaultlineError } from '../model/errors.js';
import { keepNextTickFast, limitHeapGrowth } from './heap-tuning.js';
import { startLog } from './logging.js';
import { createProgram } from './program.js';
import { complain, surviveClosedOutput } from './terminal.js';

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  const { code, message } = errorFacts(error);
  // An error that is neither ours nor the operating system's is a bug, so let Node print its stack.
  if (!(error instanceof FaultlineError) && !/^E[A-Z]+$/.test(code)) throw error;
  complain(message);
  return error instanceof FaultlineError ? error.exitCode : 1;
}

/** `docker run faultline --name x` replaces the image's command, so bare options mean `serve`. */
function withCommand(args: string[]): string[] {
  const startsWithOption = /^--(?!help$|version$)./.test(args[0] ?? '');
  return startsWithOption ? ['serve', ...args] : args;
}

// Changing a V8 flag invalidates Node's code cache for built-in modules, so load the large ones first.
for (const name of ['child_process', 'crypto', 'http2', 'https', 'stream/consumers', 'zlib'])
  process.getBuiltinModule(name);
limitHeapGrowth();
keepNextTickFast();
surviveClosedOutput();
try {
  const args = withCommand(process.argv.slice(2));
  await startLog(args);
  await createProgram().parseAsync(args, { from: 'user' });
} catch (error) {
  process.exitCode = exitCodeFor(error);
}
