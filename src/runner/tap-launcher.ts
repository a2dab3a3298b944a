// Lets a client reach this run's proxy by starting its server as `faultline stdio -- SERVER`.
import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { packagePath } from '../model/package.js';
import type { Recorder } from './driver.js';
import { shellLine, shellQuote } from './shell-words.js';

/**
 * Writes a `faultline` script into `folder`, and returns the variables to give the client.
 * FAULTLINE_ATTACH alone is not enough: MCP's SDKs pass only a few variables on to a server. PATH
 * is one of them, so the script goes there and sets the others again.
 */
export function installTapLauncher(
  folder: string,
  { controlUrl, token = '' }: Recorder,
): NodeJS.ProcessEnv {
  const script = [
    '#!/bin/sh',
    `export FAULTLINE_ATTACH=${shellQuote(controlUrl)} FAULTLINE_TOKEN=${shellQuote(token)}`,
    `exec ${shellLine([process.execPath, packagePath('dist/cli/main.js')])} "$@"`,
  ];
  writeFileSync(join(folder, 'faultline'), `${script.join('\n')}\n`, { mode: 0o700 });
  const PATH = [folder, process.env['PATH']].filter(Boolean).join(delimiter);
  return { FAULTLINE_ATTACH: controlUrl, PATH };
}
