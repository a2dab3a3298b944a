import { BYSTANDER_OUTCOME } from '../../runner/attempt.js';
import type { Baseline } from '../baseline.js';
import type { Oracle, Problem } from './oracle.js';

/** The scenario has a bystander, which is a second attempt that starts when the fault fires. */
function problemOf(ending: 'is stuck' | 'fails', { rightStatus }: Baseline): Problem {
  return {
    whatHappened: `an unrelated attempt of the same client, which has no fault, ${ending}`,
    hints: { bystander: true },
    expect: { notes: [{ name: BYSTANDER_OUTCOME, data: { status: rightStatus } }] },
  };
}

export const blocksOthers: Oracle = {
  name: 'blocks-others',
  severity: 'medium',
  meaning: 'A fault in one attempt stops an unrelated attempt of the same client.',
  usualFix: 'Do not hold a shared lock, queue or connection while waiting for one request.',
  unreliableIfVaries: 'finishing',
  judge({ observation: { bystander }, baseline }) {
    if (bystander?.status === 'stuck') return [problemOf('is stuck', baseline)];
    const shouldComplete = baseline.rightStatus === 'completed' && !baseline.varies.has('success');
    return bystander?.status === 'failed' && shouldComplete ? [problemOf('fails', baseline)] : [];
  },
  // Several trials hang at once, so the others' delays cannot show which of them is to blame.
  suspect({ observation: { outcome, wasOvertaken, bystander }, baseline }) {
    const mayHaveBlocked = outcome.status === 'stuck' && !wasOvertaken && !bystander;
    return mayHaveBlocked ? [problemOf('is stuck', baseline)] : [];
  },
};
