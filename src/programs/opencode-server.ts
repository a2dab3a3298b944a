import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { errorFacts, FaultlineError } from '../model/errors.js';

export const MODEL = 'standin/echo';
const START_TIMEOUT_MS = 30_000;

function configuration(modelUrl: string, apiKey: string): string {
  return JSON.stringify({
    // Left on, these three probe local ports for model servers.
    plugins: ['ollama', 'lmstudio', 'vllm'].map((name) => `-opencode.provider.${name}`),
    model: MODEL,
    experimental: { subagent_depth: 2 },
    agents: { deep: { mode: 'subagent', description: 'Does as it is told.' } },
    providers: {
      standin: {
        name: 'Stand-in',
        package: '@opencode/ai/providers/openai-compatible',
        settings: { baseURL: `${modelUrl}/v1`, apiKey },
        models: { echo: { name: 'Echo' } },
      },
    },
  });
}

/** With its process group, so that nothing it started outlives it. */
function kill({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (pid !== undefined) process.kill(process.platform === 'win32' ? pid : -pid, signal);
  } catch {
    // It has already gone.
  }
}

/** A real `opencode serve`, offline, in a home of its own. It keeps its port and sessions across restarts. */
export class OpenCodeServer {
  readonly password = randomBytes(12).toString('hex');
  readonly apiKey = `key-${randomBytes(12).toString('hex')}`;
  readonly headers = { authorization: `Basic ${btoa(`opencode:${this.password}`)}` };
  readonly environment: NodeJS.ProcessEnv;
  url = '';
  #child: ChildProcess | undefined;
  #closed = false;
  #killNow = (): void => this.#child && kill(this.#child, 'SIGKILL');

  constructor(
    readonly binary: string,
    private readonly home: string,
    modelUrl: string,
  ) {
    mkdirSync(home, { recursive: true });
    this.environment = {
      PATH: process.env['PATH'],
      HOME: home,
      USERPROFILE: home,
      TMPDIR: home,
      OPENCODE_PASSWORD: this.password,
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_FREE_MODELS: '1',
      OPENCODE_CONFIG_CONTENT: configuration(modelUrl, this.apiKey),
    };
  }

  async start(): Promise<void> {
    if (this.#closed) throw new FaultlineError('failed', 'OpenCode has been stopped');
    const port = this.url ? new URL(this.url).port : '0';
    const child = spawn(this.binary, ['serve', '--hostname', '127.0.0.1', '--port', port], {
      cwd: this.home,
      env: this.environment,
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: process.platform !== 'win32',
    });
    this.#child = child;
    process.on('exit', this.#killNow);
    let printed = '';
    this.url = await new Promise((resolve, reject) => {
      const fail = (cause: string): void =>
        reject(
          new FaultlineError('failed', `cannot start ${this.binary}: ${cause}\n${printed}`.trim()),
        );
      const read = (chunk: Buffer): void => {
        printed = (printed + chunk.toString()).slice(-2000);
        const [, url] = /listening on (http:\S+)\s/.exec(printed) ?? [];
        if (url) resolve(url);
      };
      setTimeout(() => fail('it did not listen in time'), START_TIMEOUT_MS).unref();
      child.stdout.on('data', read);
      child.stderr.on('data', read);
      child.on('error', (error) => fail(errorFacts(error).code));
      child.on('close', (code) => fail(`it exited with code ${code}`));
    });
  }

  async stop(): Promise<void> {
    const child = this.#child;
    if (!child) return;
    if (child.pid !== undefined && child.exitCode === null && child.signalCode === null) {
      const impatience = setTimeout(this.#killNow, 2000);
      kill(child, 'SIGTERM');
      await once(child, 'exit');
      clearTimeout(impatience);
    }
    kill(child, 'SIGKILL');
    process.off('exit', this.#killNow);
    this.#child = undefined;
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  /** Stops it for good. */
  close(): Promise<void> {
    this.#closed = true;
    return this.stop();
  }
}
