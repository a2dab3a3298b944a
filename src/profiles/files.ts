// Finds the rule files that name or declare a profile with a top-level `profile` key.
import { z } from 'zod';
import { profileKey, type Declaration } from '../model/declaration.js';
import { readTextFile } from '../model/text.js';
import { readDocument, type Located } from '../rules/document.js';
import { filesUnder } from '../rules/files.js';

const withProfile = z.looseObject({ profile: profileKey.optional() });

/** Its `value` is a shipped profile's name, or the declaration of a new profile. */
export interface ProfileFile extends Located<string | Declaration> {
  file: string;
}

function readProfileKey(file: string): ProfileFile | undefined {
  const text = readTextFile(file);
  if (!text.includes('profile')) return undefined;
  const { value, locate } = readDocument(withProfile, text, file);
  if (value.profile === undefined) return undefined;
  return { file, value: value.profile, locate: (path) => locate(['profile', ...path]) };
}

export function profileFiles(paths: string[]): ProfileFile[] {
  const seen = new Set<string>();
  const files = paths.flatMap((path) => filesUnder(path, seen, true));
  return files.flatMap((file) => readProfileKey(file) ?? []);
}
