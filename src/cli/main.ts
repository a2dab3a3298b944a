#!/usr/bin/env node
import { CommanderError } from 'commander';
import { errorFacts, FaultlineError } from '../model/errors.js';
import { keepFootprintSmall } from './footprint.js';
import { startLog } from './logging.js';
import { createProgram } from './program.js';
import { complain, surviveClosedOutput } from './terminal.js';

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  const { code, message } = errorFacts(error);
  // Anything but our own errors and the system's is a bug, and its stack is worth having.
  if (!(error instanceof FaultlineError) && !/^E[A-Z]+$/.test(code)) throw error;
  complain(message);
  return error instanceof FaultlineError ? error.exitCode : 1;
}

/** `docker run faultline --name x` replaces the image's command, so bare options mean `serve`. */
function withCommand(args: string[]): string[] {
  const startsWithOption = /^--(?!help$|version$)./.test(args[0] ?? '');
  return startsWithOption ? ['serve', ...args] : args;
}

// Once a V8 flag has changed, Node cannot use its compiled form of these, so they load first.
for (const name of ['child_process', 'crypto', 'http2', 'https', 'stream/consumers', 'zlib'])
  process.getBuiltinModule(name);
keepFootprintSmall();
surviveClosedOutput();
try {
  const args = withCommand(process.argv.slice(2));
  await startLog(args);
  await createProgram().parseAsync(args, { from: 'user' });
} catch (error) {
  process.exitCode = exitCodeFor(error);
}
