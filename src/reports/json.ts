import { changesOf } from './changes.js';
import type { Report } from './report.js';
import { originText, totalsLine } from './wording.js';

/** One attempt on each line, so that it can be written without holding them all. */
export function* jsonReport(report: Report): Generator<string> {
  const { headers, rows, totals, differences, neverRun, readings } = report;
  const scenarios = rows.map(({ scenario, message, cells }) => ({
    scenario,
    message,
    sides: Object.fromEntries(
      [...cells].map(([side, { result, attempts, deciding }]) => {
        const { id, notation, cite, owed, lines, evidence } = deciding;
        return [side, { result, attempts, attempt: id, notation, cite, owed, lines, evidence }];
      }),
    ),
  }));
  const captures = headers.map(({ about, ...header }) => ({
    ...Object.fromEntries(about.map(({ key, value }) => [key, value])),
    ...header,
  }));
  yield `${JSON.stringify({ headline: totalsLine(report), captures, totals, scenarios, changes: changesOf(report), differences, neverRun }, null, 2).slice(0, -2)},\n  "attempts": [`;
  let separator = '';
  for (const reading of readings) {
    const { vocabulary, facts } = reading;
    for (const attempt of reading.attempts()) {
      const { timedMs, askedFacts: _asked, ...fields } = attempt;
      const timed = vocabulary.timed && { [vocabulary.timed.field]: timedMs };
      const origin = originText(attempt, vocabulary, facts.replay === true);
      yield `${separator}\n    ${JSON.stringify({ ...fields, ...timed, run: facts.run, origin })}`;
      separator = ',';
    }
  }
  yield '\n  ]\n}\n';
}
