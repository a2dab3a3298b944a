import type { Report } from './report.js';
import { originText } from './wording.js';

/** One attempt on each line, so that it can be written without holding them all. */
export function* jsonReport({
  headers,
  rows,
  totals,
  neverRun,
  readings,
}: Report): Generator<string> {
  const scenarios = rows.map(({ scenario, message, cells }) => ({
    scenario,
    message,
    sides: Object.fromEntries(
      [...cells].map(([side, { result, attempts, deciding }]) => {
        const { id, notation, cite, owed } = deciding;
        return [side, { result, attempts, attempt: id, notation, cite, owed }];
      }),
    ),
  }));
  yield `${JSON.stringify({ captures: headers, totals, scenarios, neverRun }, null, 2).slice(0, -2)},\n  "attempts": [`;
  let separator = '';
  for (const reading of readings) {
    for (const attempt of reading.attempts()) {
      const { run, replay = false } = reading.facts;
      yield `${separator}\n    ${JSON.stringify({ ...attempt, run, origin: originText(attempt, replay) })}`;
      separator = ',';
    }
  }
  yield '\n  ]\n}\n';
}
