import { Evidence } from './evidence.js';
import type { Repository } from './repository.js';
import type { SideContext } from './side-context.js';
import { User } from './user.js';

/**
 * The projects for `project: used`. The first turn in a directory costs OpenCode several times as much
 * as a later one. So these projects have had that turn, and pass from one attempt to the next.
 */
export class UsedProjects {
  #idle: Repository[] = [];

  constructor(private readonly side: SideContext) {}

  async take(signal: AbortSignal): Promise<Repository> {
    return this.#idle.pop() ?? this.#create(signal);
  }

  /** Call it only once T3 and OpenCode are done there, or their traffic would land in the next attempt. */
  giveBack(project: Repository): void {
    this.#idle.push(project);
  }

  async #create(signal: AbortSignal): Promise<Repository> {
    const text = 'hello';
    const user = new User(this.side, new Evidence(), { message: text, signal });
    const project = await user.project();
    await this.side.agent.skills(project.directory, signal);
    const thread = await user.thread();
    try {
      await thread.send({ text, model: 'ok' });
      await thread.waitForEnd();
    } finally {
      user.leave();
      await thread.close(signal);
    }
    signal.throwIfAborted();
    return project;
  }
}
