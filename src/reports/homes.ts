import { homedir } from 'node:os';
import { escapeRegExp } from '../model/text.js';
import { percentDecode } from '../wire/http.js';

const SLASH = String.raw`(?:[/\\]|%2F|%5C)`;
const PATH_START = String.raw`(?:(?<![\w.~-])|(?<=%20))`;
const NAME_END = String.raw`(?![\w.-])`;
const HOMES = String.raw`(?:[A-Z](?::|%3A))?(?:${SLASH}var)?${SLASH}(?:home|Users)${SLASH}`;
const NAME = String.raw`(?:(?!%2F|%5C)[^\s/\\"'<>&?#,;:()[\]])+`;
const HOME_OF_DIRECTORY = new RegExp(String.raw`^.*?${SLASH}(?:home|Users)${SLASH}[^/\\]+`, 'i');

/** Turns home folders into `~`, `~2` and so on, so that two people's paths stay two paths. */
export class HomeMask {
  #known = new Set<string>(homedir().length > 1 ? [homedir()] : []);
  #aliases = new Map<string, string>();
  #pattern: RegExp | undefined;

  /** A directory shows where its home ends, even if the user's name holds a space. */
  learn(directory: string | undefined): void {
    const [home] = HOME_OF_DIRECTORY.exec(directory ?? '') ?? [];
    if (home) this.#known.add(home);
  }

  mask(text: string): string {
    this.#pattern ??= this.#compile();
    return text.replace(this.#pattern, (found) => {
      const home = percentDecode(found.replaceAll('+', ' '));
      const alias =
        this.#aliases.get(home) ?? `~${this.#aliases.size > 0 ? this.#aliases.size + 1 : ''}`;
      this.#aliases.set(home, alias);
      return alias;
    });
  }

  #compile(): RegExp {
    const spellings = [...this.#known]
      .flatMap((home) => [
        home,
        encodeURIComponent(home),
        encodeURIComponent(home).replaceAll('%20', '+'),
      ])
      .sort((left, right) => right.length - left.length)
      .map(escapeRegExp);
    const homes = [...spellings, `${SLASH}root`, HOMES + NAME];
    return new RegExp(`${PATH_START}(?:${homes.join('|')})${NAME_END}`, 'gi');
  }
}
