import { REDACTED } from '../../redaction/names.js';
import { showValue } from '../../verdicts/compare-facts.js';
import type { Baseline } from '../baseline.js';
import { describeChain, lastOf, misleadsClient } from '../chain.js';
import type { Oracle } from '../oracles/oracle.js';
import { countTrials, type Finding, type SearchResult } from '../result.js';
import type { Trial } from '../trial.js';
import { sentenceOf } from '../violation.js';
import { gridsOf, LEGEND, type Grid } from './grid.js';

export interface ReportedFinding extends Pick<Oracle, 'severity' | 'meaning' | 'usualFix'> {
  title: string;
  sentence: string;
  /** The capture lines that show it. */
  cite: string;
  remarks: string[];
  /** The shell command that repeats it. */
  command: string;
}

/** The content of a report, as plain text. Each format escapes it and lays it out. */
export interface ReportModel {
  headline: string;
  findings: ReportedFinding[];
  grids: Grid[];
  /** Also one of the `lists`. The terminal shows only these. */
  warnings: string[];
  lists: { title: string; items: string[] }[];
}

function reportedFinding(finding: Finding, command: string): ReportedFinding {
  const { violation, scenario, attempt, duplicates, isReproduced } = finding;
  const { severity, meaning, usualFix, ifIntended } = violation.oracle;
  const others = [...new Set(duplicates.map(({ chain }) => describeChain(chain)))];
  return {
    title: scenario.id,
    severity,
    meaning,
    usualFix,
    sentence: sentenceOf(violation),
    cite: attempt.summary.cite,
    remarks: [
      others.length > 0 && `The same was seen when ${others.join('; when ')}.`,
      ifIntended,
      command.includes(REDACTED) && `Put the credential back in place of ${REDACTED} to run it.`,
      !isReproduced && 'The client never recovered, so this could not be tried again.',
    ].filter((remark) => typeof remark === 'string'),
    command,
  };
}

/** Describes a success that no oracle objects to, but that the user might. */
function questionableSuccess(trial: Trial, baseline: Baseline): string[] {
  const { chain, attempt, skipped, violations } = trial;
  if (!attempt || skipped || violations.length > 0) return [];
  const { outcome, usages } = attempt.observation;
  if (outcome.status !== 'completed') return [];
  const sentence = (what: string): string[] => [
    `When ${describeChain(chain)}, ${what} (${attempt.summary.cite}).`,
  ];
  if (misleadsClient(chain))
    return baseline.isHealthy(outcome) ? [] : sentence(`the result is ${showValue(outcome.text)}`);
  const { target } = lastOf(chain);
  const usual = baseline.usages.get(target.name);
  const isWriteMissing =
    target.type === 'step' &&
    target.isWrite &&
    usual?.hasSteadyCount &&
    (usages.get(target.name)?.tally?.writes ?? 0) < (usual.tally?.writes ?? 0);
  return isWriteMissing
    ? sentence('the client reports success, and the upstream never got that write')
    : [];
}

function headlineOf(result: SearchResult): string {
  const { tried, skipped } = countTrials(result);
  const { length } = result.findings;
  const stopped = result.stopReason ? 'The search stopped early. ' : '';
  const found = `${length === 0 ? 'No' : length} finding${length === 1 ? '' : 's'}`;
  return `${stopped}${tried === 0 ? 'Nothing was tested' : found}. Faults tried: ${tried}. Skipped: ${skipped}.`;
}

function readingNotes({ text, runs, varies, stormThreshold }: Baseline): string[] {
  const usual = varies.has('text') ? 'varied' : `was ${showValue(text)}`;
  return [
    ...(text === undefined
      ? []
      : [`With no fault, in ${runs} runs, the client's result ${usual}.`]),
    `A retry storm is more than ${stormThreshold} requests in one attempt.`,
    LEGEND,
  ];
}

/** `commandFor` returns the command that runs the scenario with the given ID. */
export function buildReportModel(
  result: SearchResult,
  commandFor: (scenario: string) => string,
): ReportModel {
  const { trials, baseline, findings, unproven, stopReason } = result;
  const warnings = [
    ...baseline.warnings,
    ...unproven,
    ...(stopReason ? [`The search stopped: ${stopReason}.`] : []),
  ];
  return {
    headline: headlineOf(result),
    findings: findings.map((finding) => reportedFinding(finding, commandFor(finding.scenario.id))),
    grids: gridsOf(result),
    warnings,
    lists: [
      { title: 'Warnings', items: warnings },
      {
        title: 'For you to judge',
        items: trials.flatMap((trial) => questionableSuccess(trial, baseline)),
      },
      {
        title: 'Not tried, or skipped',
        items: trials.flatMap(({ chain, skipped }) =>
          skipped ? `${describeChain(chain)}: ${skipped}` : [],
        ),
      },
      { title: 'How to read this', items: readingNotes(baseline) },
    ].filter(({ items }) => items.length > 0),
  };
}
