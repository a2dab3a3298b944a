import { lastOf } from './chain.js';
import type { Violation } from './violation.js';

/** An attempt's ID is its scenario's with a number added, and IDs have a length limit. */
const MAX_LENGTH = 52;

const slug = (text: string): string => text.replace(/[^\w.:]+/g, '-').replace(/-$/, '');

/** Gives each violation's scenario a readable ID of its own, such as `stuck-GET-items-no-answer`. */
export class ScenarioNames {
  #used = new Set<string>();

  next({ oracle, chain }: Violation): string {
    const { fault, target } = lastOf(chain);
    const start = slug(`${oracle.name}-${target.name}`).slice(
      0,
      MAX_LENGTH - fault.name.length - 1,
    );
    const name = slug(`${start}-${fault.name}`);
    let id = name;
    for (let count = 2; this.#used.has(id); count++) id = `${name}-${count}`;
    this.#used.add(id);
    return id;
  }
}
