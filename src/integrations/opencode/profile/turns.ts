import { LRUCache } from 'lru-cache';
import type { Knowledge } from '../../../engine/profile.js';
import { limits } from '../../../model/limits.js';
import type { EndpointKind } from './routes.js';

interface Turn {
  skillReads: number;
  modelRead: boolean;
}

/** The key for reads that name no directory. */
const UNNAMED = '';

/** Gives each request its positional label, by following the turns of each directory. */
export class Turns {
  #open = new LRUCache<string, Turn>({
    max: limits.directories,
    dispose: (_turn, directory, why) => {
      const reason = `its turn was forgotten, past the limit of ${limits.directories} directories`;
      if (why === 'evict') this.known.forgot(directory, reason);
    },
  });
  #awaitingPostTurnRead = new LRUCache<string, true>({ max: limits.directories });

  constructor(private readonly known: Knowledge) {}

  /** The directory of each open turn, up to two: enough to tell one from several. */
  openDirectories(): (string | undefined)[] {
    const [first, second] = this.#open.keys();
    return [first, second].filter((key) => key !== undefined).map((key) => key || undefined);
  }

  label(kind: EndpointKind, directory = UNNAMED): string | undefined {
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

  /** Credits a submission whose directory was unknown to the next directory that reads models. */
  claimUnnamedSubmission(directory: string): void {
    if (this.#awaitingPostTurnRead.delete(UNNAMED)) this.#awaitingPostTurnRead.set(directory, true);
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
