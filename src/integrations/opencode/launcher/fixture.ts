import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createProject } from './project.js';
import type { Generation } from './binary.js';
import { OpenCodeServer } from './server.js';
import { StandInModel } from './stand-in-model.js';

/** A real OpenCode, its stand-in model and its projects, all in one throwaway folder. */
export class OpenCodeFixture {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'faultline-')));
  readonly opencode: OpenCodeServer;
  #projects = 0;

  /** Call `opencode.start()` next, and `close()` whatever happens. */
  static async create(binary: string, generation: Generation = 2): Promise<OpenCodeFixture> {
    return new OpenCodeFixture(binary, await new StandInModel().start(), generation);
  }

  private constructor(
    binary: string,
    readonly model: StandInModel,
    generation: Generation,
  ) {
    this.opencode = new OpenCodeServer(binary, join(this.root, 'home'), model.url, generation);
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
