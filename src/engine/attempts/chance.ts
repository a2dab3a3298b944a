import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { limits } from '../../model/limits.js';

/**
 * Seeded random numbers, in a separate sequence for each name. Number N is a hash of the seed, the name
 * and N, so one rule's numbers depend neither on other rules nor on the version of Node.
 */
export class Chance {
  #draws = new LRUCache<string, number>({ max: 2 * limits.definedRules });

  constructor(private readonly seed: number) {}

  /** A number that is at least 0 and less than 1. */
  next(name: string): number {
    const draw = this.#draws.get(name) ?? 0;
    this.#draws.set(name, draw + 1);
    const hash = createHash('sha256').update(`${this.seed} ${draw} ${name}`).digest();
    return hash.readUIntBE(0, 6) / 2 ** 48;
  }
}
