import { z } from 'zod';
import { locateCapture, readRecords, type CaptureFile } from '../capture/reader.js';
import type { Profile } from '../engine/profile.js';
import { profileKey, type Declaration } from '../model/declaration.js';
import { unknownWord } from '../model/suggest.js';
import { readTextFile } from '../model/text.js';
import type { Vocabulary } from '../model/vocabulary.js';
import type { Dialect } from '../rules/dialect.js';
import { readDocument, refuse, type Located } from '../rules/document.js';
import { filesUnder } from '../rules/files.js';
import { openCode } from '../integrations/opencode/profile/index.js';

/** Each loads only when it is chosen, which keeps start-up short. */
const shipped = new Map<string, () => Promise<Profile>>([
  ['opencode', async () => openCode],
  ['acp', async () => (await import('../integrations/acp/index.js')).acp],
  ['t3', async () => (await import('../integrations/t3/profile/index.js')).t3],
]);

export const shippedProfiles: string[] = [...shipped.keys()];

const withProfile = z.looseObject({ profile: profileKey.optional() });

interface ProfileFile extends Located<string | Declaration> {
  file: string;
}

function readProfileKey(file: string): ProfileFile | undefined {
  const text = readTextFile(file);
  if (!text.includes('profile')) return undefined;
  const { value, locate } = readDocument(withProfile, text, file);
  if (value.profile === undefined) return undefined;
  return { file, value: value.profile, locate: (path) => locate(['profile', ...path]) };
}

/** The files under these paths that name or declare a profile. */
export function profileFiles(paths: string[]): ProfileFile[] {
  const seen = new Set<string>();
  const files = paths.flatMap((path) => filesUnder(path, seen, true));
  return files.flatMap((file) => readProfileKey(file) ?? []);
}

function shippedProfile(name: string, place: string): Promise<Profile> {
  const load = shipped.get(name);
  return load ? load() : refuse([`${place}: ${unknownWord('profile', name, shippedProfiles)}`]);
}

async function profileOfFile({ file, value, locate }: ProfileFile): Promise<Profile> {
  if (typeof value === 'string') {
    const profile = await shippedProfile(value, locate([]));
    return { ...profile, ruleFiles: [...profile.ruleFiles, file] };
  }
  if (shipped.has(value.name))
    refuse([`${locate(['name'])}: profile.name: ${value.name} is a shipped profile's name`]);
  const { declaredProfile } = await import('./declared/index.js');
  return declaredProfile({ value, locate }, file);
}

/** `wanted` is a shipped profile's name, or a file. Without it, a file among the rules may bring one. */
export async function chooseProfile(wanted: string | undefined, rules: string[]): Promise<Profile> {
  if (wanted === undefined) {
    const files = profileFiles(rules);
    const found = files.find(({ value }) => typeof value !== 'string') ?? files[0];
    return found ? profileOfFile(found) : openCode;
  }
  if (!/[/\\.]/.test(wanted)) return shippedProfile(wanted, '--profile');
  const [found] = profileFiles([wanted]);
  return found ? profileOfFile(found) : refuse([`${wanted}: has no "profile" key`]);
}

/** A capture that names no profile is OpenCode's. */
export function openCapture(path: string): CaptureFile {
  return locateCapture(path, openCode.vocabulary);
}

/** For reading rule files beside a capture: its profile if that is shipped, or else what it recorded. */
export async function dialectOf(vocabulary: Vocabulary): Promise<Dialect> {
  return (await shipped.get(vocabulary.name)?.()) ?? { vocabulary, ruleFiles: [] };
}

/** The profile to replay a capture under. A declared one is not in the capture, and must be given. */
export async function profileForReplay(
  capture: CaptureFile,
  wanted: string | undefined,
  rules: string[],
): Promise<Profile> {
  let { name } = capture.assumed;
  for await (const [first] of readRecords(capture)) {
    if (first?.type === 'run.start') name = first.profile ?? name;
    if (first) break;
  }
  const profile = await chooseProfile(wanted ?? (shipped.has(name) ? name : undefined), rules);
  if (wanted !== undefined || profile.vocabulary.name === name) return profile;
  return refuse([
    `${capture.file}: was recorded under the profile ${name}; give it with --profile`,
  ]);
}
