import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { errorFacts, FaultlineError } from '../model/errors.js';
import { Child, isolated, type Command } from './child.js';
import { freePort } from './free-port.js';
import { MODEL } from './opencode-settings.js';

const START_TIMEOUT_MS = 120_000;
const OTHER_PROVIDERS = ['codex', 'claudeAgent', 'cursor', 'grok', 'antigravity'];

export interface T3Options {
  /** What starts T3, less `serve`: an executable, or `node …/bin.ts`. */
  command: Command;
  /** A throwaway folder for all that it writes. */
  home: string;
  /** Where it finds OpenCode: usually the proxy. */
  opencode: { url: string; password: string };
  /** As `provider/model`. */
  model?: string;
}

function settings({ opencode, model = MODEL }: T3Options): object {
  return {
    enableProviderUpdateChecks: false,
    textGenerationModelSelection: { instanceId: 'opencode', model },
    providers: {
      ...Object.fromEntries(OTHER_PROVIDERS.map((name) => [name, { enabled: false }])),
      opencode: { enabled: true, serverUrl: opencode.url, serverPassword: opencode.password },
    },
  };
}

/** A real `t3 serve`, offline, in a home of its own. Call `close()` whatever happens. */
export class T3Server {
  url = '';
  /** A bearer token for its RPC and its HTTP API. */
  token = '';
  readonly base: string;
  readonly #closing = new AbortController();
  #child: Child | undefined;

  constructor(private readonly options: T3Options) {
    this.base = join(options.home, 'base');
    mkdirSync(join(this.base, 'userdata'), { recursive: true });
    writeFileSync(join(this.base, 'userdata', 'settings.json'), JSON.stringify(settings(options)));
  }

  async start(): Promise<void> {
    const { command, home } = this.options;
    const port = String(await freePort());
    if (this.#closing.signal.aborted) throw new FaultlineError('failed', 'T3 has been stopped');
    const env = {
      ...isolated(home),
      T3CODE_TELEMETRY_ENABLED: 'false',
      // Without this a turn sends traces out, although telemetry is off.
      T3CODE_RELAY_CLIENT_OTLP_TRACES_URL: 'off',
      // Without this `t3 auth` probes the default port.
      T3CODE_PORT: port,
    };
    const address = ['--host', '127.0.0.1', '--port', port];
    this.#child = new Child([...command, 'serve', ...address, '--base-dir', this.base], {
      cwd: home,
      env,
    });
    await this.#child.ready(/server is ready/, START_TIMEOUT_MS);
    this.url = `http://127.0.0.1:${port}`;
    this.token = await this.#issueToken(env);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#child?.stop();
    this.#child = undefined;
  }

  async #issueToken(env: NodeJS.ProcessEnv): Promise<string> {
    const [executable, ...args] = this.options.command;
    const issue = ['auth', 'session', 'issue', '--base-dir', this.base, '--token-only'];
    const { signal } = this.#closing;
    const options = { cwd: this.options.home, env, signal, timeout: START_TIMEOUT_MS };
    try {
      const { stdout } = await promisify(execFile)(executable, [...args, ...issue], options);
      return stdout.trim();
    } catch (error) {
      throw new FaultlineError('failed', `T3 gave no token: ${errorFacts(error).message.trim()}`);
    }
  }
}
