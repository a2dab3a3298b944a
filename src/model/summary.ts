// What the control API returns for an attempt, and what its `attempt.end` line holds.
import { z } from 'zod';
import { direction } from './match.js';
import { stepResult } from './scenario.js';

const names = z.array(z.string());

/** What a profile read from a request, a reply or a message. */
export interface Facts {
  /** A 2xx reply that a client could not use. */
  unreadable?: boolean;
  [name: string]: unknown;
}
export const facts: z.ZodType<Facts> = z.record(z.string(), z.unknown());

export const nearestMiss = z.object({
  rule: z.string(),
  line: z.int().optional(),
  label: z.string().optional(),
  field: z.string().describe('The field of the rule that kept it from firing').optional(),
  expected: z.string().optional(),
  actual: z.string().optional(),
  message: z.string(),
});
export type NearestMiss = z.infer<typeof nearestMiss>;

const step = z.object({
  label: z.string(),
  upstream: z.string().optional(),
  exchange: z.int(),
  result: stepResult,
  injected: z.boolean(),
  rule: z.string().optional(),
  status: z.int().optional(),
  requestLine: z.int(),
  responseLine: z.int().optional(),
  durationMs: z.number().optional(),
  facts,
});
export type Step = z.infer<typeof step>;

const summaryEvent = z.object({
  upstream: z.string().optional(),
  event: z.string().optional(),
  eventName: z.string().optional(),
  kind: z.string().optional(),
  facts: facts.optional(),
  line: z.int(),
  direction,
  session: z.string().optional(),
  injected: z.boolean(),
  delivered: z.boolean(),
  rule: z.string().optional(),
  action: z.string().optional(),
});
export type SummaryEvent = z.infer<typeof summaryEvent>;

export const verdict = z.object({
  result: z.enum(['PASS', 'FAIL', 'INSUFFICIENT', 'PENDING', 'N/A']),
  reasons: names,
  replay: z.boolean().describe('Judged on a replay, so no evidence about the server').optional(),
});
export type Verdict = z.infer<typeof verdict>;

export const summary = z.object({
  id: z.string(),
  open: z.boolean(),
  directory: z.string().optional(),
  scenario: z.string().optional(),
  side: z.string().optional(),
  sequence: names,
  notation: z.string(),
  steps: z.array(step),
  events: z.array(summaryEvent),
  notes: z.array(z.object({ name: z.string(), line: z.int() })),
  omitted: z.int().describe('Steps, events and notes past the limit of one summary').optional(),
  rules: z.object({ fired: names, unused: names }),
  nearestMisses: z.array(nearestMiss),
  injected: z.boolean(),
  resolutionMs: z.number().nullable(),
  cite: z.string(),
  verdict: verdict.nullable(),
});
export type Summary = z.infer<typeof summary>;
