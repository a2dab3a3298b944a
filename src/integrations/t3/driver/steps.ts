/**
 * The steps that a script can have. To add one, add an entry to `STEP_KINDS` and a row to the table
 * in docs/t3-scripts.md.
 *
 * A step is a mapping that has the step's name as one of its keys, such as `{ wait: end }`. A bare
 * name such as `stop` is short for `{ stop: null }`.
 */
import { z } from 'zod';
import { errorFacts, FaultlineError } from '../../../model/errors.js';
import { identifier } from '../../../model/identifier.js';
import { runShell } from './shell.js';
import { MODEL_BEHAVIOURS } from './thread.js';
import { FIRST_PROJECT, type User } from './user.js';
import type { Workspace } from './workspace.js';

const POLL_TIMEOUT_MS = 10_000;

/** What the driver must know about a step before it runs. */
export interface StepTraits {
  /** It reads or changes the open attempt, so it cannot be in `before`. */
  needsAttempt?: boolean;
  needsStandInModel?: boolean;
  /** It works only with an OpenCode server, and not with an agent on stdio. */
  needsServer?: boolean;
  restartsAgent?: boolean;
  /** It can start traffic outside the first project's directory. */
  leavesDirectory?: boolean;
  /** The project that it names. */
  project?: string | undefined;
  /** The text that it sends, or null for the scenario's message. */
  sends?: string | null;
  /** The command that it gives to a shell. */
  command?: string;
  /** What it waits for, in words. */
  waitsFor?: string;
}

export interface Step extends StepTraits {
  run(user: User): Promise<unknown>;
}

/** Git would take a name that starts with a dash for an option. */
const branchName = z
  .string()
  .regex(/^\w[\w-]*([./]\w[\w-]*)*$/, 'expected a branch name, such as feature/restore');

const send = z
  .strictObject({
    send: z.string().min(1).nullable(),
    model: z.enum(MODEL_BEHAVIOURS).default('ok'),
    attach: z.literal('notes.txt').optional(),
  })
  .transform(({ send: text, model, attach }): Step => ({
    sends: text,
    needsStandInModel: model !== 'ok',
    async run(user) {
      user.lastMessaged = await user.thread();
      await user.lastMessaged.send({ text: text ?? user.options.message, model, attach });
    },
  }));

export const AWAITED = {
  running: 'T3 to report that the turn is running',
  end: 'T3 to report the end of the turn',
  accepted: 'the agent to accept the prompt',
  text: 'the first text of the reply',
  fault: 'a rule to fire',
};

const wait = z
  .strictObject({
    wait: z.enum(['running', 'end', 'accepted', 'text', 'fault']),
    label: z.string().optional(),
  })
  .refine((step) => step.label === undefined || step.wait === 'fault', {
    path: ['label'],
    message: 'goes only with wait: fault',
  })
  .transform(({ wait: moment, label }): Step => ({
    waitsFor: AWAITED[moment],
    needsAttempt: moment !== 'running' && moment !== 'end',
    needsServer: moment === 'accepted',
    async run(user) {
      const thread = await user.thread();
      if (moment === 'running') await thread.waitUntilRunning();
      else if (moment === 'accepted') await thread.waitUntilAccepted();
      else if (moment === 'text') await thread.waitForText();
      else if (moment === 'fault') await thread.waitForFault(label);
      else await thread.waitForEnd();
    },
  }));

const stop = z
  .strictObject({ stop: z.null('takes no value') })
  .transform((): Step => ({ run: async (user) => (await user.thread()).stop() }));

const thread = z
  .strictObject({
    thread: identifier,
    project: identifier.optional(),
    branch: branchName.optional(),
    worktree: z.boolean().optional(),
  })
  .refine(({ branch, worktree }) => !worktree || branch !== undefined, {
    path: ['worktree'],
    message: 'needs a branch',
  })
  .transform(({ thread: name, ...options }): Step => ({
    project: options.project,
    leavesDirectory: options.worktree || (options.project ?? FIRST_PROJECT) !== FIRST_PROJECT,
    run: (user) => user.enter(name, options),
  }));

/** T3 has no part in such a change, so if it cannot be made, the script is wrong. */
async function changeFiles<T>(
  user: User,
  change: (workspace: Workspace) => T | Promise<T>,
): Promise<T> {
  await user.waitForCheckpoints();
  const workspace = await user.workspace();
  try {
    return await change(workspace);
  } catch (error) {
    user.options.signal.throwIfAborted();
    throw new FaultlineError('invalid', errorFacts(error).message);
  }
}

const shell = z
  .strictObject({ shell: z.string().min(1) })
  .transform(({ shell: command }): Step => ({
    command,
    async run(user) {
      const { side, options, evidence } = user;
      const result = await changeFiles(user, (workspace) =>
        runShell(command, workspace, side.root, options.signal),
      );
      await evidence.note('shell', result);
    },
  }));

const remove = z
  .strictObject({ delete: z.enum(['worktree', 'branch']) })
  .transform(({ delete: what }): Step => ({
    async run(user) {
      await changeFiles(user, (workspace) =>
        what === 'worktree' ? workspace.deleteWorktree() : workspace.deleteBranch(),
      );
      await user.evidence.note('delete', what);
    },
  }));

const checkout = z
  .strictObject({ checkout: branchName })
  .transform(({ checkout: branch }): Step => ({
    async run(user) {
      await changeFiles(user, ({ project }) => project.switchTo(branch));
      await user.evidence.note('checkout', branch);
    },
  }));

const detach = z.strictObject({ detach: z.null('takes no value') }).transform((): Step => ({
  async run(user) {
    await changeFiles(user, ({ project }) => project.detach());
    await user.evidence.note('detach');
  },
}));

const release = z
  .strictObject({ release: z.string().nullable() })
  .transform(({ release: label }): Step => ({
    needsAttempt: true,
    run: ({ evidence }) => evidence.attempt.release(label === null ? {} : { label }),
  }));

const note = z
  .strictObject({ note: identifier })
  .transform(({ note: name }): Step => ({ run: ({ evidence }) => evidence.note(name) }));

const restart = z.strictObject({ restart: z.literal('opencode') }).transform((): Step => ({
  needsServer: true,
  restartsAgent: true,
  async run({ side, evidence }) {
    await side.agent.own?.restart?.();
    await evidence.note('opencode-restarted');
  },
}));

const pollFor = z
  .strictObject({ pollFor: z.string().min(1) })
  .transform(({ pollFor: skill }): Step => ({
    needsServer: true,
    async run(user) {
      const { directory } = await user.workspace();
      const disclosure = `The driver lists skills directly until ${skill} shows, then sends at once.`;
      await user.evidence.note('polling', disclosure);
      const deadline = Date.now() + POLL_TIMEOUT_MS;
      for (let seen = false; !seen && Date.now() < deadline;)
        seen = (await user.side.agent.skills(directory, user.options.signal)).includes(skill);
    },
  }));

export const STEP_KINDS = new Map<string, z.ZodType<Step>>(
  Object.entries({
    send,
    wait,
    stop,
    thread,
    shell,
    delete: remove,
    checkout,
    detach,
    release,
    note,
    restart,
    pollFor,
  }),
);
