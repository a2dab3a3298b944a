import { formatDuration } from '../../model/duration.js';
import { OUTCOME } from '../../runner/attempt.js';
import type { Oracle } from './oracle.js';

export const stuck: Oracle = {
  name: 'stuck',
  severity: 'medium',
  meaning: 'The client neither finishes nor reports a failure.',
  usualFix: 'Set a timeout that covers the whole reply, and an idle timeout on each stream.',
  unreliableIfVaries: 'finishing',
  judge({ observation, patienceMs }) {
    if (observation.outcome.status !== 'stuck') return [];
    const oneOf = [{ status: 'completed' }, { status: 'failed' }];
    return [
      {
        whatHappened: `the client has no outcome after ${formatDuration(patienceMs)}`,
        expect: { notes: [{ name: OUTCOME, oneOf }] },
      },
    ];
  },
};
