import { NEXT_OUTCOME } from '../../runner/attempt.js';
import { showValue } from '../../verdicts/compare-facts.js';
import type { Oracle } from './oracle.js';

export const poisoned: Oracle = {
  name: 'poisoned',
  severity: 'medium',
  meaning: 'The client keeps going wrong after the fault is over.',
  usualFix: 'Do not cache a failure or a partial reply, and discard a connection that has broken.',
  unreliableIfVaries: 'success',
  excusesMisledClient: true,
  judgeNextAttempt(outcome, { healthyNote }) {
    const endings = {
      completed: `gives ${showValue(outcome.text)}`,
      failed: 'fails',
      stuck: 'is stuck',
    };
    return [
      {
        whatHappened: `the client's next attempt, with no fault, ${endings[outcome.status]}`,
        expect: { notes: [{ name: NEXT_OUTCOME, data: healthyNote }] },
      },
    ];
  },
};
