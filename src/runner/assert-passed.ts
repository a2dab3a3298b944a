import { AssertionError } from 'node:assert';
import type { Summary } from '../model/summary.js';
import type { ScenarioResult } from './run.js';

function failureOfAttempt({ id, verdict, cite }: Summary): string[] {
  if (!verdict) return [`${id} has no verdict, because it has no scenario with an expectation`];
  return failureOf(id, { ...verdict, cite });
}

function failureOf(
  name: string,
  { result, reasons, cite }: Pick<ScenarioResult, 'result' | 'reasons' | 'cite'>,
): string[] {
  if (result === 'PASS' || result === 'N/A') return [];
  return [`${name} is ${result} (${cite})`, ...reasons.map((reason) => `  ${reason}`)];
}

/**
 * Throws the reasons for any verdict but PASS or N/A. It takes what `attempt.end()` or `run` returns.
 * An attempt with no verdict fails too, because nothing about it was checked.
 */
export function assertPassed(ended: Summary | { results: ScenarioResult[] }): void {
  const lines =
    'results' in ended
      ? ended.results.flatMap((each) => failureOf(`${each.scenario} on ${each.side}`, each))
      : failureOfAttempt(ended);
  if (lines.length > 0)
    throw new AssertionError({ message: lines.join('\n'), stackStartFn: assertPassed });
}
