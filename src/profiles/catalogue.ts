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

  /**
   * `wanted` is a profile's name or a file. Without it, one of the rule files may choose, and
   * failing that the shipped profile named `byDefault`.
   */
  async choose(wanted: string | undefined, rules: string[], byDefault?: string): Promise<Profile> {
    if (wanted !== undefined && /[/\\.]/.test(wanted)) {
      const [found] = profileFiles([wanted]);
      return found ? this.#fromFile(found) : refuse([`${wanted}: has no "profile" key`]);
    }
    const files = profileFiles(rules);
    // A user's own profile shadows a shipped one of the same name.
    const declared = files.find(
      ({ value }) => typeof value !== 'string' && (wanted ?? value.name) === value.name,
    );
    const found = declared ?? (wanted === undefined ? files[0] : undefined);
    if (found) return this.#fromFile(found);
    const name = wanted ?? byDefault;
    return name === undefined ? this.fallback : this.#shipped(name, '--profile');
  }

  openCapture(path: string): CaptureFile {
    return locateCapture(path, this.fallback.vocabulary);
  }

  /** For reading rule files beside a capture: its profile if that is shipped, or else what it recorded. */
  async dialectOf(vocabulary: Vocabulary): Promise<Dialect> {
    return (await this.#recordedUnder(vocabulary)) ?? { vocabulary, ruleFiles: [] };
  }

  /** The profile to replay a capture under. A declared one is not in the capture, so it must be given. */
  async forReplay(
    capture: CaptureFile,
    wanted: string | undefined,
    rules: string[],
  ): Promise<Profile> {
    let vocabulary = capture.assumed;
    for await (const [first] of readRecords(capture)) {
      if (first?.type === 'run.start') vocabulary = first.vocabulary ?? vocabulary;
      if (first) break;
    }
    if (wanted !== undefined) return this.choose(wanted, rules);
    const shipped = await this.#recordedUnder(vocabulary);
    if (shipped) return shipped;
    const { name } = vocabulary;
    const profile = await this.choose(undefined, rules);
    if (profile.declaration?.name === name) return profile;
    return refuse([
      `${capture.file}: was recorded under the profile ${name}; give it with --profile`,
    ]);
  }

  /** The shipped profile that wrote this vocabulary, if one did. */
  async #recordedUnder({ name, declared, apis }: Vocabulary): Promise<Profile | undefined> {
    const profile = declared ? undefined : await this.shipped.get(name)?.();
    // An older capture may hold a user's own profile that is named `http`, without `declared` to say
    // so. Only the shipped `http` profile lists `apis`, which tells the two apart.
    return profile?.vocabulary.apis && !apis ? undefined : profile;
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
    const { declaredProfile } = await import('./declared/index.js');
    const profile = declaredProfile({ value, locate }, file);
    if (value.extends === undefined) return profile;
    const { extendProfile } = await import('./declared/extended.js');
    return extendProfile(profile, await this.#shipped(value.extends, locate(['extends'])));
  }
}
