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
  /** What starts T3, less `serve`: an executable, or `node …/bin.ts`. */
  command: Command;
  /** A throwaway folder for all that it writes. */
  home: string;
  /** Without this it starts with no agent. */
  opencode?: OpenCodeAccess;
  startMs?: number;
}

/** T3 prints its pairing token three ways: plainly, in a URL and as a QR code. */
function withoutPairing(lines: string): string {
  return stripVTControlCharacters(lines)
    .replaceAll(/(token["']?\s*[:=] *)\S+/gi, '$1[REDACTED]')
    .replaceAll(/^.*[█▀▄].*\n?/gm, '');
}

/** A real `t3 serve`, offline, in a home of its own. Call `close()` whatever happens. */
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

  /** The end of what it has printed. */
  get tail(): string {
    return this.#children[0]?.tail ?? '';
  }

  async start(): Promise<void> {
    const port = String(await freePort());
    const child = this.#run(port, 'serve', '--host', '127.0.0.1', '--port', port);
    for (const input of [child.process.stdout, child.process.stderr]) {
      if (!input) continue;
      createInterface({ input }).on('line', (line) =>
        this.output.emit('line', withoutPairing(line)),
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
    const options = { cwd: home, env, censor: withoutPairing };
    const child = new Child([...command, ...args, '--base-dir', this.base], options);
    this.#children.push(child);
    return child;
  }

  async #issueToken(port: string): Promise<string> {
    const child = this.#run(port, 'auth', 'session', 'issue', '--token-only');
    const { code, stdout, stderr } = await child.result(this.options.startMs ?? START_TIMEOUT_MS);
    if (code === 0 && stdout.trim()) return stdout.trim();
    const message = `T3 gave no token\n${withoutPairing(stderr)}`;
    throw new FaultlineError('failed', message.trim());
  }
}
