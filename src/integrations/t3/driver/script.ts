/** Reads the scripts of scenarios, and decides which of their shell commands may run. */
import { statSync } from 'node:fs';
import { z } from 'zod';
import { validate } from '../../../model/issues.js';
import { dig, isList, isObject } from '../../../model/json.js';
import { typoOf, unknownWord } from '../../../model/suggest.js';
import { readTextFile } from '../../../model/text.js';
import type { Dialect } from '../../../rules/dialect.js';
import { readDocument } from '../../../rules/document.js';
import { loadRuleFiles } from '../../../rules/files.js';
import { runnerHints } from '../../../runner/hints.js';
import { STEP_KINDS, type Step } from './steps.js';
import { PROJECT_KINDS } from './user.js';

const step = z.unknown().transform((written, context): Step => {
  const fields = typeof written === 'string' ? { [written]: null } : written;
  const keys = isObject(fields) ? Object.keys(fields) : [];
  const [kind] = keys.flatMap((key) => STEP_KINDS.get(key) ?? []);
  if (!kind) {
    const [name] = keys;
    context.addIssue(
      name === undefined
        ? 'expected a step, such as "stop" or { send: hello }'
        : unknownWord('step', name, STEP_KINDS.keys()),
    );
    return z.NEVER;
  }
  const result = validate(kind, fields);
  if (!result.problems) return result.value;
  for (const problem of result.problems) context.addIssue({ code: 'custom', ...problem });
  return z.NEVER;
});

export const steps = z.array(step);

/** The two keys of `setup` that hold steps. */
const scriptFields = {
  before: z
    .array(step.refine(({ needsAttempt }) => !needsAttempt, 'this step works only in "script"'))
    .optional(),
  script: steps
    .refine((all) => all.some(({ sends }) => sends !== undefined), 'needs a "send" step')
    .optional(),
};

/** The hints that say what the user does inside the attempt, as a script does. */
const scriptHints = {
  pollFor: z.string().min(1).optional(),
  attach: z.literal('notes.txt').optional(),
  /** `running` stops a running turn. Any other value is the label of a held request. */
  stopAt: z.string().optional(),
  followUp: z.boolean().optional(),
};

export const setupSchema = z
  .object({
    ...scriptFields,
    ...scriptHints,
    generation: z.literal([1, 2]).optional(),
    acpVersion: z.literal([1, 2]).optional(),
    opencode: z.literal('restarted').optional(),
    project: z.enum(PROJECT_KINDS).optional(),
    thread: z.enum(['new', 'history', 'running']).optional(),
  })
  .superRefine((setup, context) => {
    for (const hint of Object.keys(scriptHints).filter((name) => setup.script && name in setup))
      context.addIssue({ code: 'custom', path: [hint], message: 'cannot go with a script' });
  });

const setupWithSteps = z.object(scriptFields);
const fileOf = <Setup>(setup: z.ZodType<Setup>) =>
  z.object({ scenarios: z.array(z.object({ setup: setup.optional() })).nullish() });

function stepsIn(file: string): Step[] {
  const { scenarios } = readDocument(fileOf(setupWithSteps), readTextFile(file), file).value;
  return (scenarios ?? []).flatMap(({ setup: { before = [], script = [] } = {} }) => [
    ...before,
    ...script,
  ]);
}

/** These are only warnings, because the file's other scenarios can run, and another driver may know the key. */
function misspeltKeysIn(file: string): string[] {
  const known = Object.keys({ ...setupSchema.shape, ...runnerHints.shape });
  const { value, locate } = readDocument(fileOf(z.looseObject({})), readTextFile(file), file);
  return (value.scenarios ?? []).flatMap(({ setup = {} }, at) =>
    Object.keys(setup)
      .filter((key) => !known.includes(key) && typoOf(key, known))
      .map(
        (key) =>
          `${locate(['scenarios', at, 'setup', key])}: setup: ${unknownWord('hint', key, known)}`,
      ),
  );
}

/**
 * Refuses a wrong step with its file and line. The rule loader cannot do that, because `setup`
 * belongs to the driver, and another driver may mean something else by `script`. Returns warnings.
 */
export function checkScripts(dialect: Dialect, rulePaths: string[]): string[] {
  const { files } = loadRuleFiles(dialect, rulePaths);
  for (const file of files) stepsIn(file);
  return files.flatMap(misspeltKeysIn);
}

/**
 * The same for `faultline check`, which does not know the driver. It takes a scenario for T3's only
 * if its `script` is a list.
 */
export function checkListedScripts(files: string[]): string[] {
  const setup = z.preprocess((it) => (isList(dig(it, 'script')) ? it : {}), setupWithSteps);
  for (const file of files) readDocument(fileOf(setup), readTextFile(file), file);
  return files.flatMap(misspeltKeysIn);
}

/**
 * The commands that `shell` steps may run: those in a file that the user named on the command
 * line. A file that came in through a folder or `FAULTLINE_RULES` may be one that they never read.
 */
export function allowedCommands(rulePaths: string[], commandLine: string[]): Set<string> {
  const isNamed = (path: string): boolean =>
    commandLine.some(
      (word, at) =>
        word === `--rules=${path}` || (word === path && commandLine[at - 1] === '--rules'),
    );
  const files = rulePaths.filter((path) => isNamed(path) && statSync(path).isFile());
  return new Set(files.flatMap(stepsIn).flatMap(({ command }) => command ?? []));
}
