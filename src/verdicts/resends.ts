// A request that is sent again under the same idempotency key is still one write.
import { IDEMPOTENCY_KEY } from '../model/labels.js';
import type { ExpectedStep } from '../model/scenario.js';
import { isRedacted, whyUnreliable } from './compare-facts.js';
import type { LoggedStep, ObservedFacts } from './logged-step.js';

/** The idempotency key that the profile read from a request, if it can be compared with others. */
export function profileKeyOf(request: ObservedFacts): string | undefined {
  const key = request.facts?.[IDEMPOTENCY_KEY] ?? '';
  // All redacted keys look alike.
  if (key === '' || isRedacted(key) || whyUnreliable(IDEMPOTENCY_KEY, request)) return undefined;
  return JSON.stringify(key);
}

/** A prompt's key counts even if the profile does not give it. Other steps are compared as sent. */
function keyOf(step: LoggedStep): string | undefined {
  return profileKeyOf(step) ?? (step.traits.submits ? step.idempotencyKey : undefined);
}

function resendsAmong(steps: LoggedStep[]): LoggedStep[] {
  const seen = new Set<string>();
  return steps.filter((step) => {
    const key = keyOf(step);
    if (key === undefined) return false;
    const { name, session, facts, traits } = step;
    const identity = JSON.stringify([name, session, key, facts[traits.text ?? '']]);
    const isResend = seen.has(identity);
    seen.add(identity);
    return isResend;
  });
}

/** Leaves out the resends that the side has no entry for. A side can still expect a resend. */
export function withoutExtraResends(steps: LoggedStep[], expected: ExpectedStep[]): LoggedStep[] {
  const surplus = new Map<string, number>();
  for (const { label } of steps) surplus.set(label, (surplus.get(label) ?? 0) + 1);
  for (const { label } of expected) surplus.set(label, (surplus.get(label) ?? 0) - 1);
  const extra = new Set<LoggedStep>();
  for (const resend of resendsAmong(steps).reverse()) {
    const count = surplus.get(resend.label) ?? 0;
    if (count > 0) extra.add(resend);
    surplus.set(resend.label, count - 1);
  }
  return steps.filter((step) => !extra.has(step));
}
