/**
 * The model holds the data that the other folders share, and this file is its centre: the lines of
 * a capture. Each shape is a zod schema, which gives the TypeScript type, the validation of input,
 * and the published JSON Schema and OpenAPI document. A `.describe()` text is therefore public.
 *
 * A capture starts with `run.start`. An exchange is a `request` line, any `fault` and `message`
 * lines, and a `response` line, all with the same `exchange` number. Lines between `attempt.start`
 * and `attempt.end` that carry the attempt's ID belong to it. Released captures must stay readable,
 * so a new field must be optional.
 *
 * Beside it, match.ts and scenario.ts describe what users write, summary.ts what an attempt
 * returns, vocabulary.ts what a profile's labels mean, and control.ts the control API.
 */
import { z } from 'zod';
import { recordedGap } from './gaps.js';
import { direction, ruleDefinition } from './match.js';
import { recordedScenario } from './scenario.js';
import { facts, nearestMiss, summary, verdict } from './summary.js';
import { runVocabulary } from './upstreams.js';

export const FORMAT = 1;
export const INJECTED = 'HARNESS / injected';
export const REPLAYED = 'HARNESS / replay';

const text = z.string().optional();
const origin = z.string().describe(`native and the service's name, ${INJECTED} or ${REPLAYED}`);

export function nativeOrigin({ title }: { title: string }): string {
  return `native ${title}`;
}

export const bodyMode = z.enum(['facts', 'full']);
export type BodyMode = z.infer<typeof bodyMode>;

const outcome = z.enum(['complete', 'client-abort', 'upstream-error', 'reset', 'shutdown']);
export type ExchangeOutcome = z.infer<typeof outcome>;

/** Where a request's directory came from. */
const attribution = z.enum([
  // That part of the request.
  'query',
  'header',
  'body',
  // The `directory` expression of a declared label.
  'profile',
  // Earlier traffic of the same session.
  'session',
  // The one open attempt that names the request's session.
  'attempt-session',
  // For a labelled POST, the only open turn or attempt.
  'only-open-turn',
  'only-open-attempt',
  // Nowhere, because there were several candidates or none.
  'ambiguous',
  'none',
]);
export type Attribution = z.infer<typeof attribution>;

const releaser = z.enum(['api', 'disarm', 'end']);
export type Releaser = z.infer<typeof releaser>;

const headers = z.record(z.string(), z.union([z.string(), z.array(z.string())]));
export type RecordedHeaders = z.infer<typeof headers>;

const bodyEncoding = z.enum(['json', 'text', 'base64']);
const storedBody = z.object({
  body: z.unknown().optional(),
  bodyEncoding: bodyEncoding.optional(),
  uninspected: text.describe('Why the body passed without being read'),
});
export type StoredBody = z.infer<typeof storedBody>;

const envelope = z.object({
  seq: z.int().describe('The line number, from 1'),
  time: z.string().describe('ISO 8601'),
  t: z.number().describe('Monotonic milliseconds since the run started'),
  attempt: text,
});

function line<Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) {
  return envelope.extend({ type: z.literal(type) }).extend(shape);
}

const ofRequest = {
  transport: text.describe('`stdio`; absent for HTTP'),
  upstream: text.describe("The upstream's name, if it has one"),
  cleanUp: z.boolean().describe("The driver's clean-up caused it, and not the client").optional(),
  exchange: z.int(),
  label: text,
  session: text,
};
const ofExchange = { ...ofRequest, path: text };
const extracted = {
  facts: facts.optional(),
  factProblems: z
    .record(z.string(), z.string())
    .describe('Why a fact is missing, or cannot be relied on')
    .optional(),
};
const ofMessage = {
  event: text.describe('Its own type'),
  eventName: text.describe('Its SSE `event:` name, where that is another'),
  kind: text.describe('What its profile takes it for'),
};
const containedEvent = z.object({ event: z.string(), facts: facts.optional() });
export type ContainedEvent = z.infer<typeof containedEvent>;

const tag = { origin, injected: z.boolean(), rule: text, action: text };
const replyHead = {
  status: z.int().optional(),
  contentType: text,
  headers: headers.optional(),
  mismatch: text.describe(
    'Under replay: why the reply may not be what the server would have given',
  ),
};

/** What is known about a run when it starts. The manifest and the first line both hold it. */
export const runFacts = z.object({
  format: z.int(),
  run: z.string(),
  name: text,
  profile: text,
  version: text.describe("The proxy's version"),
  upstream: text,
  upstreams: z
    .array(z.object({ name: z.string(), url: z.string(), profile: z.string() }))
    .describe('The named upstreams. `upstream` is then the origin of the first.')
    .optional(),
  replay: z.boolean().optional(),
  bodies: bodyMode.optional(),
  seed: z.number().optional(),
  meta: z.record(z.string(), z.unknown()).optional(),
  published: z.boolean().describe('A copy made by `faultline publish`').optional(),
});
export type RunFacts = z.infer<typeof runFacts>;

/** What is known about a run only at its end. The manifest and the last line both hold it. */
export const runFindings = z.object({
  injection: z.object({ armed: z.boolean(), fired: z.boolean() }).optional(),
});
export type RunFindings = z.infer<typeof runFindings>;

export type { RecordedGap as EvidenceGap } from './gaps.js';

const lateMs = z
  .number()
  .describe('The proxy had stood still, so this may have happened up to so much earlier')
  .optional();

const readMs = z
  .number()
  .describe('How long the exchange waited while the proxy read a large body')
  .optional();

const rpcError = z.looseObject({ code: z.number().optional(), message: text }).optional();

const keptFile = z.object({
  path: z
    .string()
    .regex(
      /^files\/[\p{L}\p{N}][\p{L}\p{N}_.+-]*$/u,
      "expected a name in the capture's files folder",
    ),
  bytes: z.int(),
  sha256: z.string(),
});
export type KeptFile = z.infer<typeof keptFile>;

const unusedExchange = z.object({
  line: z.int(),
  upstream: text,
  label: text,
  method: z.string(),
  url: z.string(),
});
export type UnusedExchange = z.infer<typeof unusedExchange>;

export const captureLine = z.discriminatedUnion('type', [
  line('run.start', { ...runFacts.shape, vocabulary: runVocabulary.optional() }),
  line('run.end', {
    format: z.int().optional(),
    run: text,
    ...runFindings.shape,
    unused: z.array(unusedExchange).describe('Under replay: what no client asked for').optional(),
  }),
  line('attempt.start', {
    attempt: z.string(),
    directory: text,
    session: text,
    side: text,
    rules: z.array(ruleDefinition).optional(),
    scenario: recordedScenario.optional(),
    withheld: z.object({ scenario: text }).describe('Set by `publish`').optional(),
  }),
  line('attempt.end', {
    attempt: z.string(),
    summary: summary.partial().optional(),
    doubts: z.array(recordedGap).optional(),
    withheld: z.object({ verdict: verdict.nullable() }).describe('Set by `publish`').optional(),
    latePrompts: z.array(z.int()).describe('Set by `publish`').optional(),
  }),
  line('rule.armed', { rule: z.string(), definition: ruleDefinition.optional() }),
  line('rule.disarmed', {
    rule: z.string(),
    fired: z.int(),
    nearestMiss: nearestMiss.optional(),
  }),
  line('request', {
    ...ofRequest,
    method: z.string(),
    url: z.string().describe('Empty on stdio'),
    connection: z.int().describe("On stdio: the `exchange` of its agent's messages").optional(),
    direction: direction.describe('On stdio: the way that the call went').optional(),
    rpcId: z.union([z.string(), z.number()]).optional(),
    lateMs,
    readMs,
    directory: text,
    attribution: attribution.or(z.string()).optional(),
    ...extracted,
    headers: headers.optional(),
    ...storedBody.shape,
  }),
  line('fault', {
    ...ofExchange,
    rule: z.string(),
    action: z.string(),
    origin,
    method: text,
    ...ofMessage,
    direction: direction.describe('Present when the fault acts on one message').optional(),
    replayed: z.boolean().describe('It fired in the capture being replayed').optional(),
  }),
  line('fault.skipped', {
    ...ofExchange,
    rule: z.string(),
    action: z.string(),
    reason: z.string(),
    ...ofMessage,
    direction: direction.optional(),
  }),
  line('release', { ...ofExchange, rule: text, by: releaser }),
  line('response.start', { ...ofExchange, ...replyHead, status: z.int(), uninspected: text }),
  line('message', {
    ...ofExchange,
    ...tag,
    direction,
    ...ofMessage,
    ...extracted,
    contains: z
      .array(containedEvent)
      .describe('The events of a message that carries a batch')
      .optional(),
    directory: text,
    bytes: z.int().optional(),
    binary: z.boolean().optional(),
    delivered: z.boolean().describe('False when it never reached its receiver').optional(),
    fields: text.describe("An SSE event's other lines, such as `event:` and `id:`"),
    native: z
      .looseObject({ ...ofMessage, ...extracted, session: text, ...storedBody.shape })
      .optional(),
    ...storedBody.shape,
  }),
  line('response', {
    ...ofExchange,
    ...tag,
    ...replyHead,
    outcome,
    durationMs: z.number(),
    lateMs,
    readMs,
    bytes: z.int().optional(),
    ...extracted,
    native: z.looseObject({ status: z.int().optional(), facts, rpcError }).optional(),
    rpcError,
    error: z.object({ code: z.string(), message: z.string() }).optional(),
    adapted: z
      .array(z.string())
      .describe('What the proxy could not leave as it was, with no rule at work')
      .optional(),
    forwarded: z
      .boolean()
      .describe('False when a rule kept the request from the upstream')
      .optional(),
    idempotencyKey: text.describe("A short hash of the request's idempotency key"),
    ending: z
      .enum(['reset', 'clean', 'stall'])
      .describe('How a rule ended the reply early, unless it simply closed the connection')
      .optional(),
    cutBy: releaser.describe('What reset a timeout hold').optional(),
    trailers: headers.optional(),
    close: z
      .object({
        code: z.int().min(0).max(0xffff).describe('1005 if it had none, 1006 if none came'),
        reason: text,
        first: z.enum(['client', 'upstream']).describe('The side that closed first'),
      })
      .describe("On a WebSocket: the upstream's Close frame")
      .optional(),
    ...storedBody.shape,
    requestBody: z.unknown().optional(),
    requestBodyEncoding: bodyEncoding.optional(),
    requestUninspected: text,
  }),
  line('note', { name: z.string(), data: z.unknown().optional(), file: keptFile.optional() }),
  z.object({ seq: z.int(), type: z.literal('withheld') }),
]);

export type CaptureLine = z.infer<typeof captureLine>;
export type CaptureRecord = Exclude<CaptureLine, { type: 'withheld' }>;
export type RecordType = CaptureRecord['type'];
export type RecordOf<Type extends RecordType> = Extract<CaptureRecord, { type: Type }>;

/** A record before the journal has numbered and stamped it. */
export type EntryOf<Type extends RecordType> = Omit<RecordOf<Type>, 'seq' | 'time' | 't'>;
export type Entry = { [Type in RecordType]: EntryOf<Type> }[RecordType];

export const lineTypes: CaptureLine['type'][] = captureLine.options.map(
  (option) => option.shape.type.value,
);

export const manifest = z.looseObject({
  ...runFacts.shape,
  ...runFindings.shape,
  startedAt: text,
  endedAt: z.string().nullable().optional(),
  files: z.array(keptFile.extend({ name: z.string(), attempt: text, line: z.int() })).optional(),
  complete: z.boolean(),
  lines: z.int().nullable(),
  sha256: z.string().nullable(),
});
export type Manifest = z.infer<typeof manifest>;
