import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { FaultlineError } from '../../../model/errors.js';
import { createProject } from '../../opencode/launcher/project.js';
import type { Channel } from './connect.js';
import type { Evidence } from './evidence.js';
import type { T3Protocol } from './protocol.js';
import { Repository } from './repository.js';
import type { SideContext } from './side-context.js';
import { FIRST_THREAD, Thread } from './thread.js';
import { Workspace } from './workspace.js';

export const FIRST_PROJECT = 'main';
export const PROJECT_KINDS = ['slow-scan', 'tagged-branches', 'used'] as const;

export interface ThreadOptions {
  project?: string | undefined;
  branch?: string | undefined;
  worktree?: boolean | undefined;
}

export interface UserOptions {
  /** What a `send` step with no text of its own sends. */
  message: string;
  projectKind?: (typeof PROJECT_KINDS)[number] | undefined;
  /** The first project, if it exists already. */
  usedProject?: Repository | undefined;
  /** Aborts when the whole script is over. */
  signal: AbortSignal;
}

/** The user of T3 that a script plays: their projects, their threads, and the one they are in. */
export class User {
  readonly threads = new Map<string, Thread>();
  /** The thread that got the last message. Its outcome is the attempt's. */
  lastMessaged: Thread | undefined;
  #current: Thread | undefined;
  #channel: Channel | undefined;
  #projects = new Map<string, Repository>();

  constructor(
    readonly side: SideContext,
    readonly evidence: Evidence,
    readonly options: UserOptions,
  ) {
    if (options.usedProject) this.#projects.set(FIRST_PROJECT, options.usedProject);
  }

  /** The thread that steps act on. A script that has chosen none gets one when it first needs it. */
  async thread(): Promise<Thread> {
    return this.#current ?? this.enter(FIRST_THREAD);
  }

  /** Where the user is: in the current thread's workspace, or else in the first project. */
  async workspace(): Promise<Workspace> {
    return this.#current?.workspace ?? new Workspace(await this.project(), undefined);
  }

  /** Switches to a thread, and creates it if this is its first use. */
  async enter(name: string, options: ThreadOptions = {}): Promise<Thread> {
    const known = this.threads.get(name);
    const [option] = Object.keys(options);
    if (known && option)
      throw new FaultlineError(
        'invalid',
        `thread ${name} already exists, so it takes no ${option}`,
      );
    this.#current = known ?? (await this.#createThread(name, options));
    return this.#current;
  }

  /** Returns a project, and writes its files if this is its first use. */
  async project(name = FIRST_PROJECT): Promise<Repository> {
    const known = this.#projects.get(name);
    if (known) return known;
    const { root } = this.side;
    const { projectKind } = this.options;
    const directory = join(root, `project-${++this.side.projectCount}`);
    createProject(directory, { slowScan: projectKind === 'slow-scan' });
    const project = new Repository(directory, root);
    this.#projects.set(name, project);
    if (projectKind === 'tagged-branches') await project.addTaggedBranches();
    return project;
  }

  /** The oldest command or method that T3 has not answered on the user's connection. */
  get unansweredCall(): string | undefined {
    const [oldest] = this.#channel?.rpc.unanswered.values() ?? [];
    return oldest;
  }

  /** T3 reads a thread's files for a checkpoint after it has ended the turn. Call this before changing any. */
  async waitForCheckpoints(): Promise<void> {
    await Promise.all([...this.threads.values()].map((thread) => thread.waitForCheckpoint()));
  }

  /** Closes the user's connection to T3. */
  leave(): void {
    this.#channel?.rpc.close();
  }

  /** Each user has a connection of their own, so that a fault on it reaches no other attempt. */
  async #protocol(): Promise<T3Protocol> {
    const { directory } = await this.project();
    this.#channel ??= await this.side.openChannel(directory, this.options.signal);
    return this.#channel.protocol;
  }

  async #createThread(name: string, { branch, worktree, ...more }: ThreadOptions): Promise<Thread> {
    const { agent } = this.side;
    const protocol = await this.#protocol();
    const { signal } = this.options;
    const project = await this.project(more.project);
    const projectId = await this.#addToT3(project);
    const workspace = new Workspace(project, branch);
    if (branch) await this.waitForCheckpoints();
    if (branch && worktree) {
      await workspace.addWorktree(branch, protocol, signal);
      // OpenCode has not seen this directory yet, and its scan must not trip T3's timeouts.
      await agent.skills(workspace.directory, signal);
    } else if (branch) await project.switchTo(branch);

    const thread = new Thread(name, workspace, this.side, protocol, this.evidence, signal);
    const fields = {
      threadId: thread.id,
      projectId,
      modelSelection: agent.selection,
      branch: branch ?? null,
      worktreePath: workspace.worktree ?? null,
    };
    await this.evidence.note('t3-receipt', await protocol.createThread(fields, signal));
    this.threads.set(name, thread);
    return thread;
  }

  async #addToT3(project: Repository): Promise<string> {
    if (project.projectId) return project.projectId;
    const id = (project.projectId = randomUUID());
    const protocol = await this.#protocol();
    const receipt = await protocol.createProject(id, project.directory, this.options.signal);
    await this.evidence.note('t3-receipt', receipt);
    return id;
  }
}
