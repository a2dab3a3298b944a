/**
 * An evidence gap is something that the proxy may have missed or disturbed during an attempt. Its
 * category says which checks of a verdict can no longer be trusted. Those checks give INSUFFICIENT,
 * and the rest still count: an unread message does not spoil a verdict that compares only requests.
 */
import { z } from 'zod';

/** A part of a verdict that an evidence gap can void. */
export type Check =
  /** Any verdict at all. */
  | 'anything'
  /** Any verdict on a side that expects steps or has request limits. */
  | 'steps'
  /** Any verdict on a side that expects events. */
  | 'events'
  /** That the client stayed within its request limits. */
  | 'within-limits'
  /** That an event with `count: 0` did not come. */
  | 'ruled-out-event'
  /** A PASS for the server's events. */
  | 'server-pass'
  /** A FAIL for the server's events. */
  | 'server-fail'
  /** A FAIL of the server because an event is missing, and no other came in its place. */
  | 'missing-event'
  /** A FAIL of the server because another event came in the place of the expected one. */
  | 'replaced-event'
  /** Any FAIL. */
  | 'any-fail';

/** Captures store the category as `about`, so these names are part of the format. */
const voidedChecks = {
  /** The proxy lost track of something that any check could need. */
  all: ['anything'],
  /** A request may be missing, out of order or in the wrong attempt. */
  steps: ['steps'],
  /** A message may be missing, unread or in the wrong attempt. */
  messages: ['events'],
  /** An unread line could have been either a request or a message. */
  traffic: ['steps', 'events'],
  /** A request may not have been counted toward a request limit. */
  ceiling: ['within-limits'],
  /** An event may have been due while the client was not listening. */
  absence: ['ruled-out-event', 'missing-event', 'replaced-event'],
  /** The server answered, but the client did not listen for long enough to hear all of it. */
  shortfall: ['missing-event'],
  /** The event stream was down for a time. */
  gap: ['ruled-out-event', 'server-pass', 'server-fail'],
  /** The attempt's own rule, or a duplicate stream, could explain events that look wrong. */
  server: ['server-fail'],
  /** A rule from outside the attempt fired on the stream that its client listens to. */
  disturbance: ['events', 'any-fail'],
} satisfies Record<string, Check[]>;

export type GapCategory = keyof typeof voidedChecks;

export const recordedGap = z.object({
  about: z
    .string()
    .describe(
      'What it puts in doubt: `steps`, `messages`, both (`traffic`), a `ceiling`, the `absence` of an event, a FAIL of the `server`, those two and its PASS (`gap`), its FAIL for too few events (`shortfall`), messages and any FAIL (`disturbance`), or `all`',
    ),
  line: z.int().describe('The line that shows it'),
  reason: z.string(),
});

/** A gap as a capture holds it. Its category is any text, since a later release may add one. */
export type RecordedGap = z.infer<typeof recordedGap>;

/** A gap that this release has found. */
export interface FoundGap extends RecordedGap {
  about: GapCategory;
}

const checksByCategory = new Map<string, Check[]>(Object.entries(voidedChecks));

export function voids({ about }: RecordedGap, check: Check): boolean {
  return checksByCategory.get(about)?.includes(check) ?? false;
}
