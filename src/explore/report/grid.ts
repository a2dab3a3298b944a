import type { Outcome } from '../../runner/driver.js';
import type { Baseline } from '../baseline.js';
import { describePlace, lastOf } from '../chain.js';
import type { Fault } from '../faults/fault.js';
import { faults } from '../faults/index.js';
import type { SearchResult } from '../result.js';
import type { Target } from '../targets.js';
import type { Trial } from '../trial.js';
import { isExplainedByVariation } from '../violation.js';

/** A table of trials, with a row for each step or event and a column for each fault. */
export interface Grid {
  title: string;
  columns: string[];
  rows: string[][];
}

export const LEGEND =
  '"same" is the fault-free result, and "failed" is a visible failure: neither is a finding. An empty cell is a fault that cannot happen there, or is the same as another.';

function describeOutcome({ status, text }: Outcome, baseline: Baseline): string {
  if (status !== 'completed' || baseline.varies.has('text')) return status;
  return text === baseline.text ? 'same' : 'changed';
}

/** For example "same (L12)" or "STUCK (L40)". The line is where the trial starts in the capture. */
function cellText(trial: Trial, { baseline, unconfirmed }: SearchResult): string {
  if (!trial.attempt) return 'not tried';
  const { summary, observation } = trial.attempt;
  const firstLine = /L\d+/.exec(summary.cite.split(':').at(-1) ?? '')?.[0] ?? '';
  if (trial.skipped) return `skipped (${firstLine})`;
  const kinds = trial.violations
    .filter((violation) => !isExplainedByVariation(violation, baseline))
    .map(({ oracle }) => oracle.name.toUpperCase());
  if (kinds.length === 0) return `${describeOutcome(observation.outcome, baseline)} (${firstLine})`;
  if (unconfirmed.has(trial.chain)) kinds.push('not reproduced');
  return `${kinds.join(', ')} (${firstLine})`;
}

function gridOf(type: Target['type'], noun: string, result: SearchResult): Grid {
  const trials = result.trials.filter(({ chain }) => lastOf(chain).target.type === type);
  const trialOf = (fault: Fault, among: Trial[]): Trial | undefined =>
    among.find(({ chain }) => lastOf(chain).fault === fault);
  const columns = faults.filter((fault) => trialOf(fault, trials));
  // The baseline's targets come first, in the order in which the client used them.
  const places = new Set([
    ...result.baseline.usages.keys(),
    ...trials.map(({ chain }) => describePlace(chain)),
  ]);
  const rows = [...places].flatMap((place) => {
    const inRow = trials.filter(({ chain }) => describePlace(chain) === place);
    const cells = columns
      .map((fault) => trialOf(fault, inRow))
      .map((trial) => (trial ? cellText(trial, result) : ''));
    return inRow.length > 0 ? [[place, ...cells]] : [];
  });
  return { title: `${noun}s by faults`, columns: [noun, ...columns.map(({ name }) => name)], rows };
}

export function gridsOf(result: SearchResult): Grid[] {
  const grids = [gridOf('step', 'Step', result), gridOf('event', 'Event', result)];
  return grids.filter(({ rows }) => rows.length > 0);
}
