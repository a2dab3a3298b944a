import { z } from 'zod';

const names = z.array(z.string());
const flag = (meaning: string): z.ZodOptional<z.ZodBoolean> =>
  z.boolean().describe(meaning).optional();
const factName = (meaning: string): z.ZodOptional<z.ZodString> =>
  z.string().describe(meaning).optional();

const labelTraits = z.object({
  id: z.string(),
  facts: names.describe('Facts of the request').optional(),
  replyFacts: names.optional(),
  numbered: flag('It stands for the ID followed by 1, 2, 3 and so on'),
  prefix: flag('It stands for every name that starts with the ID'),
  background: flag('Compared only in a side that names it'),
  stream: flag('A step only in a side that names it'),
  submits: flag("It hands the user's message to the server"),
  incidental: flag('A client may also send it for reasons of its own'),
  nested: flag('It happens inside another step, which need not have ended'),
  warms: flag('After it, its directory is no longer fresh'),
  setUp: z
    .enum(['always', 'afterwards'])
    .describe("When a replay of one attempt keeps it from outside that attempt's lines")
    .optional(),
  list: factName('The list that `has`, `lacks` and `empty` read, and the notation shows'),
  suffix: factName('The fact that the notation shows after the list'),
  text: factName("The fact that must start with a scenario's message"),
  attachments: factName('The list that `attachment` reads'),
});
export type LabelTraits = z.infer<typeof labelTraits>;

const sseEvent = z.object({ event: z.string().optional(), data: z.unknown() });

const apiTraits = z.object({
  id: z.string().describe("What its requests' `api` fact says"),
  streamError: sseEvent.describe('How it reports an error once a stream has begun').optional(),
  heartbeat: sseEvent.describe('What keeps its streams alive, if not a comment').optional(),
});
export type ApiTraits = z.infer<typeof apiTraits>;

/**
 * What a profile's labels and events mean. It is stored on a capture's first line, so that the
 * capture can be judged without the profile's code.
 */
export const vocabulary = z.object({
  name: z.string(),
  title: z.string().describe('Lines say `native <title>`'),
  declared: flag("It came from a user's file, even if a shipped profile has the same name"),
  labels: z.array(labelTraits),
  otherLabels: labelTraits
    .describe('Any other name is a label too, and has these traits')
    .optional(),
  apis: z.array(apiTraits).describe('The kinds of traffic that it recognises').optional(),
  kinds: z.array(z.object({ id: z.string(), facts: names.optional() })),
  messageFacts: names.describe('Facts that a message of any kind, or none, can have').optional(),
  shorthand: z
    .record(z.string(), z.enum(['list', 'fact']))
    .describe("Fields of an expected step that stand for its label's list, or the fact so named")
    .optional(),
  turn: z
    .object({ starts: names, ends: names })
    .describe('The types or kinds of message that bound a turn')
    .optional(),
  backlog: z
    .object({
      queues: z
        .record(z.string(), z.unknown())
        .describe('The facts of a prompt that waits its turn'),
      adds: names.describe('Messages that say that an item waits for a turn'),
      removes: names.describe('Messages that say that it waits no longer'),
      spawns: names.describe('Messages that announce a session; one with a `parent` is due a turn'),
    })
    .describe('What shows that a turn is still to come')
    .optional(),
  about: z
    .array(
      z.object({
        key: z.string(),
        title: z.string(),
        learned: flag('Read from the traffic, into the manifest; otherwise from --meta'),
      }),
    )
    .describe('What a report states about a capture, or says is missing')
    .optional(),
  needsDirectory: flag('A report says so if no directory is known'),
  resolution: z
    .object({ from: z.string(), to: z.string() })
    .describe('The two labels between whose requests `resolutionMs` runs')
    .optional(),
  timed: z
    .object({ label: z.string(), field: z.string() })
    .describe("The step whose length a report gives, and that figure's field in JSON")
    .optional(),
  legend: z.string().describe('A sentence that explains the notation').optional(),
});
export type Vocabulary = z.infer<typeof vocabulary>;
