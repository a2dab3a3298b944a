import { LRUCache } from 'lru-cache';
import type { Knowledge } from '../../../engine/profile.js';
import { limits } from '../../../model/limits.js';
import type { OperationKind } from './routes.js';

interface OpenTurn {
  skillReads: number;
  modelRead: boolean;
}

/** The key for requests that name no directory. */
const NO_DIRECTORY = '';

/**
 * Labels requests by their position in a turn, separately for each directory. The first skill list
 * opens a turn and is `S1`, and later ones are `S2`, `S3` and so on. The first model list between
 * `S1` and `S2` is `M`. A prompt or a command closes the turn.
 */
export class TurnLabels {
  #open = new LRUCache<string, OpenTurn>({
    max: limits.directories,
    dispose: (_turn, directory, why) => {
      const reason = `its turn was forgotten, past the limit of ${limits.directories} directories`;
      if (why === 'evict') this.known.forgot(directory, reason);
    },
  });
  #awaitingPostTurnRead = new LRUCache<string, true>({ max: limits.directories });

  constructor(private readonly known: Knowledge) {}

  /**
   * The directories that have an open turn. It returns at most two, because the caller only needs
   * to know whether there is more than one.
   */
  openDirectories(): (string | undefined)[] {
    const [first, second] = this.#open.keys();
    return [first, second].filter((key) => key !== undefined).map((key) => key || undefined);
  }

  label(kind: OperationKind, directory = NO_DIRECTORY): string | undefined {
    switch (kind) {
      case 'skills':
        return this.#skillRead(directory);
      case 'models':
        return this.#modelRead(directory);
      case 'prompt':
      case 'command':
      case 'compact':
        this.#open.delete(directory);
        this.#awaitingPostTurnRead.set(directory, true);
        return kind === 'prompt' ? 'P' : kind;
      case 'commands':
        return 'command-list';
      case 'interrupt':
      case 'events':
        return kind;
      default:
        return undefined;
    }
  }

  /** Closes one directory's turn, or every turn. */
  close(directory: string | undefined): void {
    const directories = directory === undefined ? [...this.#open.keys()] : [directory];
    for (const each of directories) this.#open.delete(each);
  }

  /**
   * If a prompt or command was sent in an unknown directory, assumes that it was this one. The
   * model list that follows is then labelled `M:post-turn`.
   */
  claimUnnamedSubmission(directory: string): void {
    if (this.#awaitingPostTurnRead.delete(NO_DIRECTORY))
      this.#awaitingPostTurnRead.set(directory, true);
  }

  #skillRead(directory: string): string {
    const turn = this.#open.get(directory) ?? { skillReads: 0, modelRead: false };
    this.#open.set(directory, turn);
    return `S${++turn.skillReads}`;
  }

  #modelRead(directory: string): string {
    const followsSubmission = this.#awaitingPostTurnRead.delete(directory);
    const turn = this.#open.get(directory);
    if (!turn) return followsSubmission ? 'M:post-turn' : 'M:setup';
    const isFirst = turn.skillReads === 1 && !turn.modelRead;
    turn.modelRead = true;
    return isFirst ? 'M' : 'M:extra';
  }
}
