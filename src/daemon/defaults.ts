// These are kept apart from the options' schema, so that the command line can show them without loading
// zod.
export const defaults = {
  upstream: 'http://127.0.0.1:4096',
  listen: '127.0.0.1:4097',
  control: '127.0.0.1:4098',
  captures: './captures',
  name: 'capture',
  bodies: 'facts',
  seed: 0,
} as const;

export const logLevels = ['fatal', 'error', 'warn', 'info', 'debug', 'trace', 'silent'] as const;
export type LogLevel = (typeof logLevels)[number];
