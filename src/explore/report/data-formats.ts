// The report on a search for programs: JSON, and JUnit XML for a CI server.
import { detailsAsLines } from '../../reports/details.js';
import { jsonReport } from '../../reports/json.js';
import { junitXml, unverifiedCaptureCases, type TestCase } from '../../reports/junit.js';
import { findingDetails, type ReportedFinding, type SearchReport } from './model.js';
import type { ReportedTrial } from './trials.js';

/** Has every field of an ordinary report too. A cell of a grid is an index into `trials`. */
export function jsonSearchReport(report: SearchReport): Generator<string> {
  const { headline, warnings, missing, findings, trials, grids, notes, evidence } = report;
  const indexes = new Map<ReportedTrial | null, number>(trials.map((trial, at) => [trial, at]));
  return jsonReport(evidence, {
    headline,
    warnings,
    missing,
    findings,
    toJudge: trials.filter(({ result }) => result === 'to judge'),
    grids: grids.map(({ noun, faults, rows }) => ({
      on: noun.toLowerCase(),
      faults,
      rows: rows.map(({ place, cells }) => ({
        place,
        cells: cells.map((cell) => indexes.get(cell) ?? null),
      })),
    })),
    trials,
    notes,
  });
}

function findingCase(finding: ReportedFinding): TestCase {
  const { scenario, kind, description, cite, otherFaults } = finding;
  const details = [
    `At: ${cite}`,
    ...detailsAsLines(findingDetails(finding)),
    ...otherFaults.map(({ when }) => `The same was seen when ${when}.`),
  ];
  const problem = { tag: 'failure', type: kind, message: description, details } as const;
  return { suite: 'findings', name: scenario, durationMs: 0, problem, output: cite };
}

function trialCase({ place, fault, result, label, sentence, cite = '' }: ReportedTrial): TestCase {
  const isCorrect = result === 'same' || result === 'failed';
  const message = `${label}: ${sentence}`;
  return {
    suite: 'trials',
    name: `${place}: ${fault}`,
    durationMs: 0,
    problem: isCorrect ? undefined : { tag: 'skipped', type: result, message, details: [] },
    output: `${sentence} ${cite}`.trim(),
  };
}

/** One bug is one failure, however many trials showed it. */
export function junitSearchReport(report: SearchReport): Generator<string> {
  const { findings, trials, missing, evidence } = report;
  return junitXml([
    ...unverifiedCaptureCases(evidence),
    ...missing.map((message): TestCase => ({
      suite: 'captures',
      name: message,
      durationMs: 0,
      problem: { tag: 'error', type: 'missing', message, details: [] },
      output: '',
    })),
    ...findings.map(findingCase),
    ...trials.filter(({ result }) => result !== 'finding').map(trialCase),
  ]);
}
