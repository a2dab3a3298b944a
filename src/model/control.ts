// The requests and replies of the control API that the daemon and its client both use.
import { z } from 'zod';
import { duration } from './duration.js';
import { identifier } from './identifier.js';
import { direction, label, match, wireText } from './match.js';
import { lineTypes } from './records.js';
import { runVocabulary } from './upstreams.js';

const text = z.string().optional();
const lineNumber = z
  .union([z.number(), z.string().regex(/^\d+$/, 'expected a whole number')])
  .transform(Number)
  .pipe(z.int().min(0));

export const captureName = z
  .string()
  .regex(
    /^[\p{L}\p{N}_][\p{L}\p{N}_.+-]{0,63}$/u,
    'expected up to 64 letters, digits or _ . + -, starting with a letter or digit',
  );

export const runRequest = z.strictObject({
  name: captureName,
  meta: z.record(z.string(), wireText).optional(),
});

export const noteRequest = z.strictObject({
  attempt: text,
  name: z.string().min(1).max(200),
  data: z.unknown().optional(),
});

export const fileQuery = z.strictObject({
  attempt: text,
  name: z
    .string()
    .regex(
      /^[^./\\\p{Cc}][^/\\\p{Cc}]{0,99}$/u,
      'expected a name of up to 100 characters, with no slash and no leading dot',
    ),
});

export const holdFilter = z.strictObject({
  upstream: text,
  attempt: text,
  label: label.optional(),
  rule: text,
  exchange: z.int().optional(),
  line: z.int().describe('The fault line of one hold').optional(),
});
export type HoldFilter = z.infer<typeof holdFilter>;

export const waitQuery = z
  .strictObject({
    type: z.enum(lineTypes),
    attempt: text,
    after: lineNumber.optional(),
    upstream: text,
    label: label.optional(),
    event: text,
    path: match.shape.path,
    rule: text,
    session: text,
    name: text,
    exchange: lineNumber.optional(),
    timeout: duration.optional(),
  })
  .refine(
    (query) => query.attempt !== undefined || query.after !== undefined,
    'give attempt or after, so that an old record is not taken for a new one',
  );
export type WaitQuery = z.infer<typeof waitQuery>;

export const recordsQuery = z.strictObject({
  after: lineNumber.optional(),
  attempt: text,
  follow: z
    .enum(['', '1', 'true', '0', 'false'])
    .transform((value) => value !== '0' && value !== 'false')
    .optional(),
});

export const attemptFields = {
  id: identifier.optional(),
  directory: z.string().min(1).optional(),
  session: z.string().min(1).optional(),
  side: identifier.optional(),
};

export const attemptStarted = z.object({ id: z.string(), seq: z.int() });
export type AttemptStarted = z.infer<typeof attemptStarted>;

export const hold = z.object({
  upstream: text,
  exchange: z.int(),
  attempt: text,
  label: text,
  session: text,
  rule: z.string(),
  action: z.string(),
  event: text,
  direction: direction.optional(),
  line: z.int().describe('Its fault line'),
});
export type Hold = z.infer<typeof hold>;

export const armedRule = z.object({ rule: z.string(), attempt: text, fired: z.int() });

export const openExchange = z.object({
  upstream: text,
  exchange: z.int(),
  attempt: text,
  label: text,
  method: z.string(),
  url: z.string(),
  line: z.int(),
});
export type OpenExchange = z.infer<typeof openExchange>;

export const status = z.object({
  run: z.string(),
  name: z.string(),
  capture: z.string(),
  proxy: text.describe('The address to give a client'),
  upstream: z.string(),
  upstreams: z
    .record(z.string(), z.string())
    .describe('The address to give a client for each named upstream')
    .optional(),
  vocabulary: runVocabulary,
  seq: z.int(),
  t: z.number().describe("Now, on the clock of the capture's lines"),
  armed: z.array(armedRule),
  attempts: z.array(z.object({ id: z.string(), directory: text, seq: z.int() })),
  exchanges: z.array(openExchange),
  holds: z
    .array(hold.extend({ releasable: z.boolean() }))
    .describe('All that a rule is holding, with timeout holds and delays'),
});
export type Status = z.infer<typeof status>;
