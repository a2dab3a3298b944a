import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { limits } from '../../model/limits.js';

/**
 * A sequence of numbers for each name, fixed by the seed. Draw N is a hash of seed, name and N,
 * so no rule's luck depends on another's, or on the Node version.
 */
export class Chance {
  #draws = new LRUCache<string, number>({ max: 2 * limits.definedRules });

  constructor(private readonly seed: number) {}

  /** From 0 up to 1. */
  next(name: string): number {
    const draw = this.#draws.get(name) ?? 0;
    this.#draws.set(name, draw + 1);
    const hash = createHash('sha256').update(`${this.seed} ${draw} ${name}`).digest();
    return hash.readUIntBE(0, 6) / 2 ** 48;
  }
}
