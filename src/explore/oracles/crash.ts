import { OUTCOME } from '../../runner/attempt.js';
import { NEVER_SETTLED } from '../../runner/crash.js';
import { misleadsClient } from '../chain.js';
import type { Oracle } from './oracle.js';

const SETTLE_EVERY_PATH =
  'Listen for errors and for an early close on the response as well as the request, and reject the pending promise.';

const CATCH_IN_SCRIPT =
  'If this is only a test script that lets errors escape, catch them there and exit with 1.';

export const crash: Oracle = {
  name: 'crash',
  severity: 'high',
  meaning: 'The client dies without handling the failure.',
  usualFix:
    'Catch the error, and report it as a failure of the call. If the call is in a try block already, look for a promise that nobody awaits.',
  fixFor: {
    'error-reply': 'Check the status before parsing the body, and expect any content in an error.',
    'broken-body': SETTLE_EVERY_PATH,
    'short-body': 'Catch parse errors, and fail the call if the reply ends before it is complete.',
    'error-event': "Recognise the service's error event, and report it as a failure of the call.",
  },
  unreliableIfVaries: 'crashing',
  judge({ chain, observation: { outcome } }) {
    if (!outcome.crash) return [];
    const variant = outcome.signal ?? (outcome.crash === NEVER_SETTLED ? 'unsettled' : 'uncaught');
    // A script may well assume that a list has items. But no reply excuses waiting for ever.
    if (variant === 'uncaught' && misleadsClient(chain)) return [];
    const oneOf = [{ status: 'completed' }, { status: 'failed', crash: null }];
    return [
      {
        whatHappened: `the client crashes (${outcome.crash})`,
        variant,
        ...(variant === 'uncaught' && { ifIntended: CATCH_IN_SCRIPT }),
        expect: { notes: [{ name: OUTCOME, oneOf }] },
      },
    ];
  },
};
