import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { FaultlineError } from '../../../model/errors.js';
import { Child, isolated } from '../../../runner/child.js';
import { freePort } from '../../free-port.js';
import type { Generation } from './generation.js';
import { offlineSettings } from './settings.js';

const START_TIMEOUT_MS = 60_000;

/** A real `opencode serve`, offline, in a home of its own. It keeps its port and sessions across restarts. */
export class OpenCodeServer {
  readonly password = randomBytes(12).toString('hex');
  readonly apiKey = `key-${randomBytes(12).toString('hex')}`;
  readonly providerHeader = `tenant-${randomBytes(12).toString('hex')}`;
  readonly headers = { authorization: `Basic ${btoa(`opencode:${this.password}`)}` };
  readonly environment: NodeJS.ProcessEnv;
  url = '';
  #child: Child | undefined;
  #closed = false;

  constructor(
    readonly binary: string,
    private readonly home: string,
    modelUrl: string,
    readonly generation: Generation = 2,
  ) {
    mkdirSync(home, { recursive: true });
    const { password, apiKey, providerHeader } = this;
    this.environment = {
      ...isolated(home),
      ...offlineSettings(generation, { password, modelUrl, apiKey, providerHeader }),
    };
  }

  async start(): Promise<void> {
    const port = await this.#port();
    if (this.#closed) throw new FaultlineError('failed', 'OpenCode has been stopped');
    this.#child = new Child([this.binary, 'serve', '--hostname', '127.0.0.1', '--port', port], {
      cwd: this.home,
      env: this.environment,
    });
    const [, url = ''] = await this.#child.ready(/listening on (http:\S+)\s/, START_TIMEOUT_MS);
    this.url = url;
  }

  async stop(): Promise<void> {
    await this.#child?.stop();
    this.#child = undefined;
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  /** Stops the server, and makes any later `start()` fail. */
  close(): Promise<void> {
    this.#closed = true;
    return this.stop();
  }

  async #port(): Promise<string> {
    if (this.url) return new URL(this.url).port;
    // Given port 0, OpenCode 1.x tries 4096 first, where the user's own clients would connect to
    // it.
    return this.generation === 1 ? String(await freePort()) : '0';
  }
}
