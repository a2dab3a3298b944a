import { homedir } from 'node:os';
import { escapeRegExp } from '../model/text.js';
import { percentDecode } from '../wire/http.js';

// Paths may be written for Unix or Windows, and may be percent-encoded in a URL.
const SLASH = String.raw`(?:[/\\]|%2F|%5C)`;
const PATH_START = String.raw`(?:(?<![\w.~-])|(?<=%20))`;
const NAME_END = String.raw`(?![\w.-])`;
const HOME_PARENT = String.raw`(?:[A-Z](?::|%3A))?(?:${SLASH}var)?${SLASH}(?:home|Users)${SLASH}`;
const USER_NAME = String.raw`(?:(?!%2F|%5C)[^\s/\\"'<>&?#,;:()[\]])+`;
const HOME_OF_DIRECTORY = new RegExp(String.raw`^.*?${SLASH}(?:home|Users)${SLASH}[^/\\]+`, 'i');

/** Replaces home folders with `~`, `~2` and so on, so that different users stay distinct. */
export class HomeFolderMask {
  #knownHomes = new Set<string>(homedir().length > 1 ? [homedir()] : []);
  #aliases = new Map<string, string>();
  #pattern: RegExp | undefined;

  /**
   * Remembers the home folder that a directory lies in. In free text we could not tell where a user
   * name with a space ends, but in a directory the next slash shows it.
   */
  learn(directory: string | undefined): void {
    const [home] = HOME_OF_DIRECTORY.exec(directory ?? '') ?? [];
    if (home) this.#knownHomes.add(home);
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
    const spellings = [...this.#knownHomes]
      .flatMap((home) => [
        home,
        encodeURIComponent(home),
        encodeURIComponent(home).replaceAll('%20', '+'),
      ])
      .sort((left, right) => right.length - left.length)
      .map(escapeRegExp);
    const homes = [...spellings, `${SLASH}root`, HOME_PARENT + USER_NAME];
    return new RegExp(`${PATH_START}(?:${homes.join('|')})${NAME_END}`, 'gi');
  }
}
