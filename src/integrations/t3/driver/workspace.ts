import { existsSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { FaultlineError } from '../../../model/errors.js';
import type { T3Protocol } from './protocol.js';
import type { Checkout, Repository } from './repository.js';

export interface GitState {
  project: Checkout;
  /** The subject of the commit that the thread's branch points at, or null if the branch is gone. */
  branchCommit: string | null;
  worktree?: { state: 'missing' } | ({ state: 'original' | 'recreated' } & Checkout);
}

/** Git writes this file when it makes a worktree, so its time tells one worktree from the next. */
function creationTime(worktree: string): bigint | undefined {
  return statSync(join(worktree, '.git'), { bigint: true, throwIfNoEntry: false })?.mtimeNs;
}

/** Where a thread works: in its project's directory, or on a branch in a worktree of its own. */
export class Workspace {
  worktree: string | undefined;
  #createdAt: bigint | undefined;

  constructor(
    readonly project: Repository,
    readonly branch: string | undefined,
  ) {}

  get directory(): string {
    return this.worktree ?? this.project.directory;
  }

  /** T3 makes the worktree, so that it is one that T3 manages. */
  async addWorktree(branch: string, protocol: T3Protocol, signal: AbortSignal): Promise<void> {
    const { project } = this;
    await project.commitIfEmpty();
    const isNew = (await project.commitOf(branch)) === null;
    this.worktree = await protocol.createWorktree(project.directory, { branch, isNew }, signal);
    this.#createdAt = creationTime(this.worktree);
  }

  /** Removes the directory without telling Git or T3, as a user who tidies their disk would. */
  deleteWorktree(): void {
    if (!this.worktree) throw new FaultlineError('invalid', 'delete: this thread has no worktree');
    rmSync(this.worktree, { recursive: true, force: true, maxRetries: 5 });
  }

  async deleteBranch(): Promise<void> {
    if (!this.branch) throw new FaultlineError('invalid', 'delete: this thread has no branch');
    await this.project.deleteBranch(this.branch);
  }

  /** Calls the thread's own directories `worktree` or `project`, since their paths vary. */
  nameOf(directory: string): string {
    if (directory === this.worktree) return 'worktree';
    return directory === this.project.directory ? 'project' : directory;
  }

  /** Undefined for a thread with no branch. */
  async gitState(): Promise<GitState | undefined> {
    const { project, branch, worktree } = this;
    if (branch === undefined) return undefined;
    return {
      project: await project.checkoutIn(),
      branchCommit: await project.commitOf(branch),
      worktree: worktree === undefined ? undefined : await this.#stateOf(worktree),
    };
  }

  async #stateOf(worktree: string): Promise<GitState['worktree']> {
    if (!existsSync(join(worktree, '.git'))) return { state: 'missing' };
    const state = creationTime(worktree) === this.#createdAt ? 'original' : 'recreated';
    return { state, ...(await this.project.checkoutIn(worktree)) };
  }
}
