/**
 * Runs the real T3 server offline, in a temporary home.
 *
 * `binary.ts` fetches the released build, and `settings.ts` holds the settings that turn off its
 * providers and update checks. `T3Server` writes those settings, starts `t3 serve` on a free port,
 * and then runs `t3 auth` to get a token for the RPC. T3 prints a pairing token as it starts, so
 * its output is redacted before anyone else sees it.
 */
import { EventEmitter } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';
import { FaultlineError } from '../../../model/errors.js';
import { Child, isolated, type Command } from '../../../runner/child.js';
import { freePort } from '../../free-port.js';
import { OFFLINE, usingOpenCode, type OpenCodeAccess } from './settings.js';

const START_TIMEOUT_MS = 120_000;

export interface T3Options {
  /** The command that starts T3, without `serve`: an executable, or `node …/bin.ts`. */
  command: Command;
  /** A temporary folder for everything that T3 writes. */
  home: string;
  /** The OpenCode server to use. Without one, T3 starts with no agent. */
  opencode?: OpenCodeAccess;
  startMs?: number;
}

/** T3 prints its pairing token three ways: plainly, in a URL and as a QR code. */
function redactPairingToken(lines: string): string {
  return stripVTControlCharacters(lines)
    .replaceAll(/(token["']?\s*[:=] *)\S+/gi, '$1[REDACTED]')
    .replaceAll(/^.*[█▀▄].*\n?/gm, '');
}

/** A running `t3 serve`. Always call `close()`, even if `start()` fails. */
export class T3Server {
  url = '';
  /** A bearer token for its RPC and its HTTP API. */
  token = '';
  readonly base: string;
  /** Emits each `line` that it prints. */
  readonly output = new EventEmitter<{ line: [string] }>().setMaxListeners(0);
  #children: Child[] = [];
  #isClosed = false;

  constructor(private readonly options: T3Options) {
    const settings = { ...OFFLINE, ...(options.opencode && usingOpenCode(options.opencode)) };
    this.base = join(options.home, 'base');
    mkdirSync(join(this.base, 'userdata'), { recursive: true });
    writeFileSync(join(this.base, 'userdata', 'settings.json'), JSON.stringify(settings));
  }

  /** The last lines that T3 has printed. */
  get tail(): string {
    return this.#children[0]?.tail ?? '';
  }

  async start(): Promise<void> {
    const port = String(await freePort());
    const child = this.#run(port, 'serve', '--host', '127.0.0.1', '--port', port);
    for (const input of [child.process.stdout, child.process.stderr]) {
      if (!input) continue;
      createInterface({ input }).on('line', (line) =>
        this.output.emit('line', redactPairingToken(line)),
      );
    }
    await child.ready(/server is ready/, this.options.startMs ?? START_TIMEOUT_MS);
    this.url = `http://127.0.0.1:${port}`;
    this.token = await this.#issueToken(port);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#children.map((child) => child.stop()));
  }

  #run(port: string, ...args: string[]): Child {
    if (this.#isClosed) throw new FaultlineError('failed', 'T3 has been stopped');
    const { command, home } = this.options;
    const env = {
      ...isolated(home),
      T3CODE_TELEMETRY_ENABLED: 'false',
      // Without this a turn sends traces out, although telemetry is off.
      T3CODE_RELAY_CLIENT_OTLP_TRACES_URL: 'off',
      // Without this `t3 auth` probes the default port.
      T3CODE_PORT: port,
    };
    const options = { cwd: home, env, censor: redactPairingToken };
    const child = new Child([...command, ...args, '--base-dir', this.base], options);
    this.#children.push(child);
    return child;
  }

  async #issueToken(port: string): Promise<string> {
    const child = this.#run(port, 'auth', 'session', 'issue', '--token-only');
    const { code, stdout, stderr } = await child.result(this.options.startMs ?? START_TIMEOUT_MS);
    if (code === 0 && stdout.trim()) return stdout.trim();
    const message = `T3 gave no token\n${redactPairingToken(stderr)}`;
    throw new FaultlineError('failed', message.trim());
  }
}
