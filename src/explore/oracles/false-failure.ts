import { SERVER_OUTCOME } from '../../runner/attempt.js';
import { showValue } from '../../verdicts/compare-facts.js';
import { lastOf } from '../chain.js';
import { stepNameOf } from '../targets.js';
import type { Oracle } from './oracle.js';

const AGREEMENTS = [
  { client: 'completed' },
  ...['failed', 'stopped', 'not-started'].map((status) => ({ client: 'failed', status })),
];

export const falseFailure: Oracle = {
  name: 'false-failure',
  severity: 'high',
  meaning: 'The client reports a failure, while the server goes on and does the work.',
  usualFix:
    'Before reporting a failure, ask the server whether it has the work, and then follow it or cancel it.',
  excusesMisledClient: true,
  judge({ chain, observation: { outcome, serverOutcome: server }, baseline }) {
    if (server?.client !== 'failed' || baseline.isUsual(server)) return [];
    if (server.status !== 'finished' && server.status !== 'running') return [];
    // If the fault never lets up, the client has no way to learn what the server did.
    const { rule } = lastOf(chain);
    if (Number(rule.times) > baseline.stormThreshold) return [];
    // If the user stops the work in this workload, the client is right to say that stopping it failed.
    if (!baseline.serverOutcomes.some(({ status }) => status === 'finished')) return [];
    const [first] = chain;
    const error = outcome.error === undefined ? '' : ` (${showValue(outcome.error)})`;
    const work = server.status === 'finished' ? 'finishes the work' : 'goes on with the work';
    return [
      {
        whatHappened: `the client reports a failure${error}, but the server ${work}`,
        // A later fault only hinders the recovery, so the bug belongs to the step that failed first.
        step: first && chain.length > 1 ? stepNameOf(first.target) : undefined,
        expect: { notes: [{ name: SERVER_OUTCOME, oneOf: AGREEMENTS }] },
      },
    ];
  },
};
