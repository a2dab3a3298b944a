import { OUTCOME } from '../../runner/attempt.js';
import { showValue } from '../../verdicts/compare-facts.js';
import type { Oracle } from './oracle.js';

/** Quotes both texts. If they share a long beginning, it starts shortly before they differ. */
function contrast(actual: string, usual: string): string {
  let shared = 0;
  while (shared < actual.length && actual[shared] === usual[shared]) shared++;
  const show = (text: string): string =>
    showValue(shared > 80 ? `…${text.slice(shared - 30)}` : text);
  return `${show(actual)} in place of ${show(usual)}`;
}

export const wrongResult: Oracle = {
  name: 'wrong-result',
  severity: 'high',
  meaning: 'The client reports success, but its result differs from the fault-free one.',
  usualFix: 'Check the status and that the reply is complete, and report a failure otherwise.',
  unreliableIfVaries: 'text',
  excusesMisledClient: true,
  // Another bug, such as a repeated write, often changes the result too.
  role: 'effect',
  judge({ observation: { outcome }, baseline: { text } }) {
    if (outcome.status !== 'completed' || outcome.text === text) return [];
    const oneOf = [{ status: 'failed' }, { status: 'completed', text }];
    return [
      {
        whatHappened: `the client reports success with ${contrast(outcome.text, text ?? '')}`,
        expect: { notes: [{ name: OUTCOME, oneOf }] },
      },
    ];
  },
};
