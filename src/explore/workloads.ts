// A workload is what the client does in an attempt, such as a plain turn or a follow-up.
import { z } from 'zod';
import { FaultlineError } from '../model/errors.js';
import { identifier } from '../model/identifier.js';
import { dig } from '../model/json.js';
import { jsonObject } from '../model/match.js';
import { expectationOf, type RecordedScenario } from '../model/scenario.js';
import { OUTCOME } from '../runner/attempt.js';
import type { Client, Workload } from '../runner/driver.js';
import { flagValue } from '../runner/settings.js';
import { Baseline } from './baseline.js';

/** A workload, and what the client does in it with no fault. */
export interface ExploredWorkload {
  /** It has only a message and a setup. */
  scenario: RecordedScenario;
  baseline: Baseline;
}

export type ExploredWorkloads = [first: ExploredWorkload, ...later: ExploredWorkload[]];

const workloadsSchema = z.array(
  z.object({
    id: identifier,
    message: z.string().optional(),
    setup: jsonObject.optional(),
    shouldFail: z.boolean().optional(),
  }),
);

/** Leaves out the scenario's rules, which would spoil the fault-free runs. */
export function workloadOf(scenario: RecordedScenario, side: string): Workload {
  const { id, message, setup, rules = [] } = scenario;
  const expectsFailure = (expectationOf(scenario, side)?.notes ?? []).some(
    (note) => dig(note, 'name') === OUTCOME && dig(note, 'data', 'status') === 'failed',
  );
  // If the scenario has rules, they may be the reason why it expects a failure.
  return { id, message, setup, shouldFail: expectsFailure && rules.length === 0 };
}

/**
 * The workload that the user has named, or else those of the driver. The first must be one that the
 * driver can serve. Any later one that it cannot serve is left out, and `say` tells why.
 */
export function chooseWorkloads(
  client: Client,
  named: Workload | undefined,
  say: (text: string) => void,
): ExploredWorkloads {
  const [first = { id: 'explore' }, ...later] = named
    ? [named]
    : flagValue("the driver's workloads", workloadsSchema, client.workloads ?? []);
  const obstacle = client.cannot?.(explored(first).scenario);
  if (obstacle) throw new FaultlineError('invalid', `cannot explore ${first.id}: ${obstacle}`);
  const served = later.map(explored).filter(({ scenario }) => {
    const reason = client.cannot?.(scenario);
    if (reason) say(`  Not explored: ${scenario.id}: ${reason}`);
    return !reason;
  });
  return [explored(first), ...served];
}

function explored({ id, message, setup, shouldFail }: Workload): ExploredWorkload {
  return {
    scenario: { id, message, setup },
    baseline: new Baseline(shouldFail ? 'failed' : 'completed'),
  };
}
