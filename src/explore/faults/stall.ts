import { byTargetName, isEvent, type EventTarget, type Usage } from '../targets.js';
import type { EventFault } from './fault.js';

/** The most frequent of these events. Those that the profile recognises come before all others. */
function busiest(events: Usage<EventTarget>[]): Usage<EventTarget> | undefined {
  return events.toSorted(
    (a, b) =>
      Number(b.target.hasKind) - Number(a.target.hasKind) ||
      b.count - a.count ||
      byTargetName(a, b),
  )[0];
}

export const stall: EventFault = {
  on: 'event',
  name: 'stall',
  describe: (event) => `the stream stalls at ${event}`,
  // Stalls are slow to try and look alike to a client, so each stream gets only two: one at its
  // first event and one at its busiest.
  appliesTo(usage, { usages }) {
    const stream = usages
      .filter(isEvent)
      .filter(({ target }) => target.stream === usage.target.stream);
    return usage === stream[0] || usage === busiest(stream);
  },
  rule: () => ({ action: 'stall' }),
  priority: () => 35,
};
