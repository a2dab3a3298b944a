import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { errorFacts, FaultlineError } from '../../../model/errors.js';
import { isolated } from '../../../runner/child.js';

/** The two branches of a project with `project: tagged-branches`. */
const PROJECT_BRANCH = 'project/base';
const FEATURE_BRANCH = 'feature/restore';

/** What is checked out in a directory. A commit is named by its subject, which never varies. */
export interface Checkout {
  /** Null if HEAD is detached. */
  branch: string | null;
  commit: string;
}

/** An environment in which Git reads none of the user's settings, and can still commit. */
export function gitEnvironment(home: string): NodeJS.ProcessEnv {
  const identity = ['AUTHOR', 'COMMITTER'].flatMap((role): [string, string][] => [
    [`GIT_${role}_NAME`, 'faultline'],
    [`GIT_${role}_EMAIL`, 'faultline@example.invalid'],
  ]);
  return { ...isolated(home), ...Object.fromEntries(identity), GIT_CONFIG_NOSYSTEM: '1' };
}

/**
 * The Git repository of a project. Branches are always named as `refs/heads/…`, because a tag can
 * have the same short name and Git would prefer the tag.
 */
export class Repository {
  /** Its ID in T3, once it has been added there. */
  projectId: string | undefined;

  constructor(
    readonly directory: string,
    private readonly home: string,
  ) {}

  /** A branch or a worktree needs a commit to start from, and a new project has none. */
  async commitIfEmpty(): Promise<void> {
    if (await this.#git('for-each-ref', 'refs/heads')) return;
    await this.#git('add', '--all');
    await this.#git('commit', '--message', 'First commit');
  }

  /**
   * Makes two branches with a commit each, and for each a tag of the same name that points at the
   * other's commit. A program that takes a branch's short name for the tag gets the wrong commit.
   */
  async addTaggedBranches(): Promise<void> {
    await this.commitIfEmpty();
    for (const branch of [FEATURE_BRANCH, PROJECT_BRANCH]) {
      await this.#git('switch', '--create', branch, 'refs/heads/main');
      await this.#git('commit', '--allow-empty', '--message', `Commit on ${branch}`);
    }
    await this.#git('tag', FEATURE_BRANCH, `refs/heads/${PROJECT_BRANCH}`);
    await this.#git('tag', PROJECT_BRANCH, `refs/heads/${FEATURE_BRANCH}`);
  }

  /** The subject of a branch's commit, or null if there is no such branch. */
  async commitOf(branch: string): Promise<string | null> {
    const lines = await this.#git('for-each-ref', '--format=%(refname) %(subject)', 'refs/heads');
    const prefix = `refs/heads/${branch} `;
    const line = lines.split('\n').find((each) => each.startsWith(prefix));
    return line?.slice(prefix.length) ?? null;
  }

  /** What is checked out in the project, or in one of its worktrees. */
  async checkoutIn(directory = this.directory): Promise<Checkout> {
    return {
      branch: (await this.#git('-C', directory, 'branch', '--show-current')) || null,
      commit: await this.#git('-C', directory, 'log', '-1', '--format=%s'),
    };
  }

  /** Checks out a branch in the project, and creates it if needed. */
  async switchTo(branch: string): Promise<void> {
    await this.commitIfEmpty();
    const exists = (await this.commitOf(branch)) !== null;
    await this.#git('switch', ...(exists ? [] : ['--create']), branch);
  }

  async detach(): Promise<void> {
    await this.commitIfEmpty();
    await this.#git('switch', '--detach', 'HEAD');
  }

  async deleteBranch(branch: string): Promise<void> {
    // Git refuses to delete a branch while it still lists a worktree for it, even a deleted one.
    await this.#git('worktree', 'prune');
    await this.#git('branch', '--delete', '--force', branch);
  }

  async #git(...args: string[]): Promise<string> {
    const options = { cwd: this.directory, env: gitEnvironment(this.home) };
    try {
      return (await promisify(execFile)('git', args, options)).stdout.trim();
    } catch (error) {
      throw new FaultlineError('failed', `cannot use Git: ${errorFacts(error).message.trim()}`);
    }
  }
}
