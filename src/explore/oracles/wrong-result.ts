import { OUTCOME, SERVER_OUTCOME } from '../../runner/attempt.js';
import type { ServerOutcome } from '../../runner/driver.js';
import { showValue } from '../../verdicts/compare-facts.js';
import { lastOf } from '../chain.js';
import { bodyShort } from '../faults/bodies.js';
import type { Oracle, Problem, TrialEvidence } from './oracle.js';

const SUCCESS_IN_PLACE_OF_FAILURE: Problem = {
  whatHappened: 'the client reports success for work that should fail',
  variant: 'should-fail',
  expect: { notes: [{ name: OUTCOME, data: { status: 'failed' } }] },
};

/** Quotes both texts. If they share a long beginning, it starts shortly before they differ. */
function contrast(actual: string, usual: string): string {
  let shared = 0;
  while (shared < actual.length && actual[shared] === usual[shared]) shared++;
  const show = (text: string): string =>
    showValue(shared > 80 ? `…${text.slice(shared - 30)}` : text);
  return `${show(actual)} in place of ${show(usual)}`;
}

/**
 * A program that only prints a body, as curl does, has no reason to parse it. It shows itself by a
 * result that is shorter by just the bytes that were lost, give or take a final line break.
 */
function onlyPassesBodyOn({ chain, observation, baseline }: TrialEvidence): boolean {
  const { fault, target } = lastOf(chain);
  if (fault !== bodyShort) return false;
  const lost = Math.ceil((baseline.usages.get(target.name)?.reply?.bytes ?? 0) / 2);
  const missing =
    Buffer.byteLength(baseline.text ?? '') - Buffer.byteLength(observation.outcome.text);
  return missing > 0 && Math.abs(missing - lost) <= 1;
}

const SERVER_SAYS: Record<Exclude<ServerOutcome['status'], 'finished'>, string> = {
  failed: 'the server says that the work has failed',
  stopped: 'the server says that the work ended early',
  running: 'the server is still at work',
  'not-started': 'the server never got the work',
};

/** The client claims a success or a stop that the server denies. */
function deniedByServer({ observation, baseline }: TrialEvidence): Problem | undefined {
  const server = observation.serverOutcome;
  if (!server || server.status === 'finished' || baseline.isUsual(server)) return undefined;
  const { client, status } = server;
  const isFalseStop = client === 'stopped' && status === 'running';
  if (client !== 'completed' && !isFalseStop) return undefined;
  const usual = baseline.serverOutcomes.filter((note) => note.client === client);
  const rightStatuses = isFalseStop
    ? ['stopped', 'finished', 'failed', 'not-started']
    : [...new Set(['finished', ...usual.map((note) => note.status)])];
  const oneOf = [
    { client: 'failed' },
    ...rightStatuses.map((right) => ({ client, status: right })),
  ];
  const claim = isFalseStop ? 'that it has stopped' : 'success';
  return {
    whatHappened: `the client reports ${claim}, but ${SERVER_SAYS[status]}`,
    variant: `${client}-but-${status}`,
    usualFix: isFalseStop
      ? 'Report the work as stopped only once the server has confirmed that, and otherwise report the error.'
      : 'If the end of the work was not seen, ask the server how it ended before reporting success.',
    ifIntended: undefined,
    isFromServer: true,
    expect: { notes: [{ name: SERVER_OUTCOME, oneOf }] },
  };
}

export const wrongResult: Oracle = {
  name: 'wrong-result',
  severity: 'high',
  meaning: 'The client reports success, but its result is wrong.',
  usualFix: 'Report the failure or retry, and never put an empty or partial result in its place.',
  fixFor: {
    'error-reply': 'Check the status, and never turn an error into an empty or default result.',
    'broken-body':
      'Treat a connection that breaks inside a reply as a failure, and drop the part that had come before any retry.',
    'short-body':
      'Accept a reply only if it parses, and a stream only once its final event has come.',
    'error-event': "Recognise the service's error event, and report it as a failure of the call.",
    'silent-body': 'When a timeout ends a reply, report a failure and not the part that had come.',
  },
  ifIntended: 'If more than one output is right, judge the output with --check.',
  unreliableIfVaries: 'text',
  excusesMisledClient: true,
  // Another bug, such as a repeated write, often changes the result too.
  role: 'effect',
  judge(evidence) {
    const { baseline } = evidence;
    const { outcome, serverOutcome } = evidence.observation;
    const denied = deniedByServer(evidence);
    if (denied) return [denied];
    if (outcome.status !== 'completed' || baseline.isHealthy(outcome)) return [];
    if (baseline.rightStatus === 'failed')
      return serverOutcome?.status === 'finished' ? [] : [SUCCESS_IN_PLACE_OF_FAILURE];
    if (!baseline.isChecked && onlyPassesBodyOn(evidence)) return [];
    const result = baseline.isChecked
      ? `${showValue(outcome.text)}, which the check rejects`
      : contrast(outcome.text, baseline.text ?? '');
    return [
      {
        whatHappened: `the client reports success with ${result}`,
        // Checked output may differ in every run, so its text cannot tell one bug from another.
        variant: baseline.isChecked ? 'rejected' : undefined,
        expect: { notes: [{ name: OUTCOME, oneOf: [{ status: 'failed' }, baseline.healthyNote] }] },
      },
    ];
  },
};
