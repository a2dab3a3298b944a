import { isStep } from '../targets.js';
import type { Oracle } from './oracle.js';

export const repeatedWrite: Oracle = {
  name: 'repeated-write',
  severity: 'high',
  meaning: 'The client repeats a write in a way that the server cannot recognise as a repeat.',
  usualFix: 'Send the same idempotency key with every try, or do not retry the write.',
  ifIntended: 'If it is safe to repeat, label it as background in a profile.',
  excusesMisledClient: true,
  judge({ chain, observation, baseline }) {
    // A write that only follows a fault, such as a log of each failure, may be a different write
    // each time. It is checked only when it has a fault of its own.
    const isChecked = (step: string): boolean =>
      baseline.usages.has(step) || chain.some(({ target }) => target.name === step);
    return [...observation.usages.values()].filter(isStep).flatMap(({ target, tally }) => {
      const writes = tally?.writes ?? 0;
      const allowed = baseline.allowedWrites(target.name);
      if (!target.isWrite || writes <= allowed || !isChecked(target.name)) return [];
      return {
        step: target.name,
        whatHappened: `the upstream gets ${target.name} ${writes} times instead of ${allowed}, and no idempotency key marks the repeat as a retry`,
        expect: { atMost: [{ match: target.match, writes: allowed }] },
      };
    });
  },
};
