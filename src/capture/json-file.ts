import { existsSync } from 'node:fs';
import type { z } from 'zod';
import { errorFacts, FaultlineError } from '../model/errors.js';
import { firstIssue } from '../model/issues.js';
import { limits } from '../model/limits.js';
import { readTextFile } from '../model/text.js';

/** Reads and validates a JSON file in a capture's folder. Returns undefined if there is none. */
export function readJsonFile<T>(
  file: string,
  schema: z.ZodType<T>,
  maxBytes: number = limits.fileBytes,
): T | undefined {
  if (!existsSync(file)) return undefined;
  let problem: string;
  try {
    const parsed = schema.safeParse(JSON.parse(readTextFile(file, maxBytes)));
    if (parsed.success) return parsed.data;
    problem = `${file}: ${firstIssue(parsed.error)}`;
  } catch (error) {
    const { message } = errorFacts(error);
    problem = error instanceof SyntaxError ? `${file}: not valid JSON (${message})` : message;
  }
  throw new FaultlineError('failed', problem);
}
