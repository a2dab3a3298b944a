import { z } from 'zod';
import { unknownWord } from './suggest.js';

const SKILL_READ = /^S[1-9]\d*$/;
const namedLabels = [
  'M',
  'M:extra',
  'M:post-turn',
  'M:setup',
  'P',
  'command',
  'compact',
  'command-list',
  'interrupt',
  'events',
];
const commonLabels = ['S1', 'S2', 'S3', ...namedLabels];

export function isSkillRead(label: string): boolean {
  return SKILL_READ.test(label);
}

/** The posts that hand a message to OpenCode, and so close a turn. */
export function isSubmission(label: string): boolean {
  return label === 'P' || label === 'command' || label === 'compact';
}

export function isSequenceLabel(label: string): boolean {
  return label === 'M' || isSubmission(label) || isSkillRead(label);
}

export const label = z
  .string()
  .refine((value) => isSkillRead(value) || namedLabels.includes(value), {
    error: (issue) => unknownWord('label', String(issue.input), commonLabels),
  })
  .meta({ examples: commonLabels });
