// Turns a finished search into the plain data that `search.json` holds.
import type { Outcome } from '../../runner/driver.js';
import { showValue } from '../../verdicts/compare-facts.js';
import type { Baseline } from '../baseline.js';
import { lastOf, misleadsClient } from '../chain.js';
import type { ObservedAttempt } from '../observation.js';
import type { Finding, SearchResult } from '../result.js';
import { OUT_OF_TIME, type Trial } from '../trial.js';
import { isExplainedByVariation } from '../violation.js';
import type { SavedConfirmation, SavedSearch, SavedTrial } from './saved-search.js';

/** Returns the command that runs the scenario with the given ID. */
type CommandFor = (scenario: string) => string;

const referenceTo = ({ summary: { id, cite } }: ObservedAttempt) => ({ id, cite });

function endingOf(outcome: Outcome, baseline: Baseline): string {
  if (outcome.status !== 'completed') return outcome.status;
  if (!baseline.isHealthy(outcome)) return 'changed';
  return baseline.varies.has('text') && !baseline.isChecked ? 'completed' : 'same';
}

/** Describes an ending that no oracle objects to, but that the user might. */
function whatToJudge(trial: Trial, baseline: Baseline): string | undefined {
  const { chain, attempt, skipped, violations } = trial;
  if (!attempt || skipped || violations.length > 0) return undefined;
  const { outcome, usages } = attempt.observation;
  if (outcome.crash && misleadsClient(chain)) return `the client crashes (${outcome.crash})`;
  if (outcome.status !== 'completed') return undefined;
  if (!baseline.isHealthy(outcome)) return `the result is ${showValue(outcome.text)}`;
  const { target } = lastOf(chain);
  const usual = baseline.usages.get(target.name);
  const isWriteMissing =
    !misleadsClient(chain) &&
    target.type === 'step' &&
    target.isWrite &&
    usual?.hasSteadyCount &&
    (usages.get(target.name)?.tally?.writes ?? 0) < (usual.tally?.writes ?? 0);
  return isWriteMissing
    ? 'the client reports success, and the upstream never got that write'
    : undefined;
}

function savedTrial(trial: Trial, { unconfirmed }: SearchResult): SavedTrial {
  const { baseline } = trial.workload;
  const { chain, attempt, skipped, violations } = trial;
  return {
    chain,
    violations: violations.filter((violation) => !isExplainedByVariation(violation, baseline)),
    skipped,
    attempt: attempt && referenceTo(attempt),
    ending: attempt && endingOf(attempt.observation.outcome, baseline),
    isUnconfirmed: unconfirmed.has(chain),
    toJudge: whatToJudge(trial, baseline),
  };
}

/** Undoes the grouping, which gave a finding the duplicates of every violation that joined it. */
function ungrouped(finding: Finding, commandFor: CommandFor): SavedConfirmation[] {
  const members = [finding, ...finding.related];
  const taken = new Set(members.map(({ violation }) => violation));
  const saved = members.toReversed().map((member): SavedConfirmation => {
    const { violation, isReproduced, caveat, attempt, scenario } = member;
    const duplicates = member.duplicates.filter((duplicate) => !taken.has(duplicate));
    for (const duplicate of duplicates) taken.add(duplicate);
    return {
      violation,
      duplicates,
      isReproduced,
      caveat,
      attempt: referenceTo(attempt),
      scenario: scenario.id,
      command: commandFor(scenario.id),
    };
  });
  return saved.toReversed();
}

function baselineNotes({ text, varies, stormThreshold }: Baseline): string[] {
  const usual = varies.has('text') ? 'varied' : `was ${showValue(text)}`;
  return [
    ...(text === undefined ? [] : [`With no fault, the client's result ${usual}.`]),
    `A retry storm is more than ${stormThreshold} requests in one attempt.`,
  ];
}

export function conclusionsOf(
  result: SearchResult,
  otherCaptures: string[],
  commandFor: CommandFor,
): SavedSearch {
  const { baseline, trials, findings, unproven, stopReason, shard } = result;
  const untried = trials.filter(({ skipped }) => skipped === OUT_OF_TIME).length;
  return {
    format: 1,
    shard,
    otherCaptures,
    places: [...baseline.usages.keys()],
    stoppedEarly: stopReason !== undefined,
    warnings: [
      ...baseline.warnings,
      ...unproven,
      ...(untried > 0
        ? [`The --budget ran out, which left ${untried} of the faults untried.`]
        : []),
      ...(stopReason ? [`The search stopped: ${stopReason}.`] : []),
    ],
    notes: baselineNotes(baseline),
    trials: trials.map((trial) => savedTrial(trial, result)),
    confirmed: findings.flatMap((finding) => ungrouped(finding, commandFor)),
  };
}
