/**
 * Runs the real OpenCode offline, for the drivers, the demo and the tests.
 *
 * A fixture ties the parts of this folder together. `binary.ts` fetches the executable, and
 * `server.ts` starts it with the environment from `settings.ts`. That environment turns off every
 * network feature and points OpenCode at `stand-in-model.ts`, a local server that plays the
 * language model. `project.ts` writes the directories that sessions work in.
 */
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createProject } from './project.js';
import type { Generation } from './generation.js';
import { OpenCodeServer } from './server.js';
import { StandInModel } from './stand-in-model.js';

/** A real OpenCode, its stand-in model and its projects, all in one temporary folder. */
export class OpenCodeFixture {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'faultline-')));
  readonly opencode: OpenCodeServer;
  #projects = 0;

  /**
   * Call `opencode.start()` next, and `close()` whatever happens. `modelProxy` is the address of a proxy
   * through which OpenCode is to reach the model.
   */
  static async create(
    binary: string,
    generation: Generation = 2,
    modelProxy?: string,
  ): Promise<OpenCodeFixture> {
    const model = await new StandInModel().start();
    return new OpenCodeFixture(binary, model, generation, modelProxy ?? model.url);
  }

  private constructor(
    binary: string,
    readonly model: StandInModel,
    generation: Generation,
    modelUrl: string,
  ) {
    this.opencode = new OpenCodeServer(binary, join(this.root, 'home'), modelUrl, generation);
  }

  newProject(options?: { slowScan?: boolean }): string {
    return createProject(join(this.root, `project-${++this.#projects}`), options);
  }

  async close(): Promise<void> {
    await this.opencode.close();
    this.model.close();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
