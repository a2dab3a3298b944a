import { CannotApply, type MessagePlan } from '../faults/action.js';
import type { Framer } from '../wire/framing.js';

/** Throws `CannotApply` if a plan needs something that this kind of stream does not have. */
export function requireSupport(plan: MessagePlan, framer: Framer, isStdio: boolean): void {
  if (plan.event !== undefined && !framer.withEventName)
    throw new CannotApply('only a server-sent event has an event line');
  if (isStdio && plan.heartbeatMs !== undefined) throw new CannotApply('stdio has no heartbeats');
  if (isStdio && plan.cut !== undefined && plan.cut !== 'close')
    throw new CannotApply(`ending: ${plan.cut} works only over HTTP`);
}
