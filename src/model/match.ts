import { z } from 'zod';
import { identifier } from './identifier.js';
import { limits } from './limits.js';

export const direction = z.enum(['to-client', 'to-upstream']);
export type Direction = z.infer<typeof direction>;

/** YAML reads `limit: 5` as a number; on the wire it is text. */
export const wireText = z
  .union([z.string(), z.number(), z.boolean()], 'expected text, a number or a boolean')
  .transform(String);

export const jsonObject = z.record(z.string(), z.unknown());

/** Any text is accepted here. rules/dialect.ts checks it against the profile's labels. */
export const label = z.string().min(1);

export const upstream = z.string().min(1).describe("An upstream's name");

export const match = z.strictObject({
  upstream: upstream.optional(),
  label: label.optional(),
  method: z
    .string()
    .regex(/^[\w$][\w$./:@-]{0,199}$/, 'expected an HTTP method such as GET, or the name of an RPC')
    .optional(),
  path: z
    .string()
    .max(limits.globLength, `a glob is limited to ${limits.globLength} characters`)
    .regex(/^[/*]/, 'a path starts with / or *')
    .regex(/^[^?]*$/, 'a path holds no query; use match.query')
    .describe('A glob: * within a segment, ** across segments')
    .optional(),
  directory: z.string().min(1).optional(),
  session: z.string().min(1).optional(),
  query: z.record(z.string(), wireText).optional(),
  headers: z.record(z.string(), wireText).optional(),
  body: z.unknown().describe("A subset of the request's JSON; arrays compare whole").optional(),
  message: jsonObject.describe("A subset of a message's JSON; {} is any message").optional(),
  text: z
    .string('expected text; put it in quotes')
    .describe('The whole text of a message that is not JSON, such as [DONE]')
    .optional(),
  event: z.string().min(1).describe("A message's own type, or its kind").optional(),
  facts: jsonObject.describe("A subset of a message's facts").optional(),
  direction: direction.optional(),
});
export type Match = z.infer<typeof match>;

export function isForMessages({ message, text, event, facts }: Match): boolean {
  return message !== undefined || text !== undefined || event !== undefined || facts !== undefined;
}

/** What every rule has, whatever its action. */
export const ruleFields = {
  id: identifier,
  description: z.string().optional(),
  match: match.default({}),
  armed: z.boolean().describe('Armed for all traffic from the start').optional(),
  skip: z.int().min(0).describe('Let this many matches pass first').optional(),
  times: z.int().min(1).describe('Stop after this many firings').optional(),
  probability: z.number().min(0).max(1).optional(),
  stage: z.enum(['request', 'response', 'body']).optional(),
  overtake: z.boolean().describe('Let later messages pass a held one').optional(),
};

/**
 * A rule as a capture or the control API shows it. The action's settings are kept as extra fields.
 */
export const ruleDefinition = z.looseObject({ id: z.string(), action: z.string() });
export type RuleDefinition = z.infer<typeof ruleDefinition>;
