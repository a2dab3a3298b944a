import { changesOf } from './side-changes.js';
import type { Report } from './report.js';
import { originText, totalsLine } from './report-text.js';

/**
 * Writes the attempts one by one, each on its own line, so that the whole text is never in memory.
 * `extra` has fields to add or replace.
 */
export function* jsonReport(report: Report, extra: object = {}): Generator<string> {
  const { headers, rows, totals, differences, neverRun, captures } = report;
  const scenarios = rows.map(({ scenario, message, cells }) => ({
    scenario,
    message,
    sides: Object.fromEntries(
      [...cells].map(([side, { result, attempts, deciding, failure }]) => {
        const { id, notation, cite, owed, lines, evidence } = deciding;
        return [
          side,
          { result, attempts, attempt: id, notation, cite, owed, lines, evidence, failure },
        ];
      }),
    ),
  }));
  const captureFacts = headers.map(({ about, ...header }) => ({
    ...Object.fromEntries(about.map(({ key, value }) => [key, value])),
    ...header,
  }));
  const summary = {
    headline: totalsLine(report),
    captures: captureFacts,
    totals,
    scenarios,
    changes: changesOf(report).map(({ phrases, ...change }) => ({
      ...change,
      words: phrases.join('; '),
    })),
    differences,
    neverRun,
    ...extra,
  };
  // Cut off the closing brace, so that the attempts can follow as one more field.
  yield `${JSON.stringify(summary, null, 2).slice(0, -2)},\n  "attempts": [`;
  let separator = '';
  for (const capture of captures) {
    const { vocabulary, facts } = capture;
    for (const attempt of capture.attempts()) {
      const { timedMs, askedFacts: _asked, durationMs: _duration, ...fields } = attempt;
      const timed = vocabulary.timed && { [vocabulary.timed.field]: timedMs };
      const origin = originText(attempt, vocabulary, facts.replay === true);
      yield `${separator}\n    ${JSON.stringify({ ...fields, ...timed, run: facts.run, origin })}`;
      separator = ',';
    }
  }
  yield '\n  ]\n}\n';
}
