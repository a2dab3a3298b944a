/**
 * A profile tells the engine what a service's traffic means: which request is which step, and where
 * its credentials sit. A user either names a shipped profile (`--profile acp`) or declares one in a
 * rule file (`--profile shop.yaml`), and the catalogue turns that choice into a `Profile`.
 *
 * The catalogue does not import the shipped profiles. `integrations/profiles.ts` hands them to it,
 * and the daemon and the runner are in turn handed the catalogue. That keeps the core generic.
 */
import { locateCapture, readRecords, type CaptureFile } from '../capture/reader.js';
import type { Profile } from '../engine/profile.js';
import { unknownWord } from '../model/suggest.js';
import type { Vocabulary } from '../model/vocabulary.js';
import type { Dialect } from '../rules/dialect.js';
import { refuse } from '../rules/document.js';
import { profileFiles, type ProfileFile } from './files.js';

export class ProfileCatalogue {
  /**
   * `shipped` holds a loader for each name, so that a start pays only for the profile that it uses.
   * `fallback` applies when the user chooses no profile, and to a capture that names none.
   */
  constructor(
    private readonly shipped: ReadonlyMap<string, () => Promise<Profile>>,
    private readonly fallback: Profile,
  ) {}

  get names(): string[] {
    return [...this.shipped.keys()];
  }

  /** `wanted` is a shipped profile's name or a file. Without it, one of the rule files may choose. */
  async choose(wanted: string | undefined, rules: string[]): Promise<Profile> {
    if (wanted === undefined) {
      const files = profileFiles(rules);
      const found = files.find(({ value }) => typeof value !== 'string') ?? files[0];
      return found ? this.#fromFile(found) : this.fallback;
    }
    if (!/[/\\.]/.test(wanted)) return this.#shipped(wanted, '--profile');
    const [found] = profileFiles([wanted]);
    return found ? this.#fromFile(found) : refuse([`${wanted}: has no "profile" key`]);
  }

  openCapture(path: string): CaptureFile {
    return locateCapture(path, this.fallback.vocabulary);
  }

  /** For reading rule files beside a capture: its profile if that is shipped, or else what it recorded. */
  async dialectOf(vocabulary: Vocabulary): Promise<Dialect> {
    return (await this.shipped.get(vocabulary.name)?.()) ?? { vocabulary, ruleFiles: [] };
  }

  /** The profile to replay a capture under. A declared one is not in the capture, so it must be given. */
  async forReplay(
    capture: CaptureFile,
    wanted: string | undefined,
    rules: string[],
  ): Promise<Profile> {
    let { name } = capture.assumed;
    for await (const [first] of readRecords(capture)) {
      if (first?.type === 'run.start') name = first.profile ?? name;
      if (first) break;
    }
    const profile = await this.choose(wanted ?? (this.shipped.has(name) ? name : undefined), rules);
    if (wanted !== undefined || profile.vocabulary.name === name) return profile;
    return refuse([
      `${capture.file}: was recorded under the profile ${name}; give it with --profile`,
    ]);
  }

  /** `place` says where the user wrote the name, for the error message. */
  #shipped(name: string, place: string): Promise<Profile> {
    const load = this.shipped.get(name);
    return load ? load() : refuse([`${place}: ${unknownWord('profile', name, this.names)}`]);
  }

  async #fromFile({ file, value, locate }: ProfileFile): Promise<Profile> {
    if (typeof value === 'string') {
      const profile = await this.#shipped(value, locate([]));
      return { ...profile, ruleFiles: [...profile.ruleFiles, file] };
    }
    if (this.shipped.has(value.name))
      refuse([`${locate(['name'])}: profile.name: ${value.name} is a shipped profile's name`]);
    const { declaredProfile } = await import('./declared/index.js');
    return declaredProfile({ value, locate }, file);
  }
}
