import { parseArgs } from 'node:util';
import { FaultlineError } from '../model/errors.js';
import { logLevels } from '../daemon/defaults.js';
import { useLogger } from './terminal.js';

const COMMANDS_WITH_LOG = ['serve', 'replay', 'stdio', 'run', 'explore'];

/** Starts the JSON log if it is asked for. This precedes parsing, so that usage errors are logged too. */
export async function startLog([command = '', ...args]: string[]): Promise<void> {
  if (!COMMANDS_WITH_LOG.includes(command)) return;
  const options = { 'log-level': { type: 'string' } } as const;
  const flag = parseArgs({ args, options, strict: false }).values['log-level'];
  const wanted = flag ?? (process.env['FAULTLINE_LOG_LEVEL']?.trim() || undefined);
  if (wanted === undefined) return;
  const level = logLevels.find((known) => known === wanted);
  if (!level) {
    const source = flag === undefined ? 'FAULTLINE_LOG_LEVEL' : '--log-level';
    throw new FaultlineError('invalid', `${source}: expected one of ${logLevels.join(', ')}`);
  }
  const log = (await import('../daemon/log.js')).createLog(level);
  useLogger(log);
  // Node would print these itself, as plain text.
  process.removeAllListeners('warning').on('warning', ({ message }) => log.warn(message));
  process.on('uncaughtException', (error: unknown) => {
    log.fatal(error instanceof Error ? error.stack : String(error));
    process.exit(1);
  });
}
