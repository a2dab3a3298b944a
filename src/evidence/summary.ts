import { roundMs } from '../model/duration.js';
import { isSequenceLabel } from '../model/labels.js';
import type { Step, Summary } from '../model/summary.js';
import type { AttemptLog, LoggedStep, Moment } from './attempt-log.js';
import { mentionsIn, stepNotation } from './notation.js';
import { verdictOf } from './verdict.js';

function shown(step: LoggedStep): Step {
  const { label, exchange, result, injected, rule, status, facts } = step;
  const { requestLine, responseLine, durationMs } = step;
  return {
    label,
    exchange,
    result,
    injected,
    rule,
    status,
    requestLine,
    responseLine,
    durationMs,
    facts,
  };
}

function resolutionMs(steps: LoggedStep[]): number | null {
  const read = steps.find(({ label }) => label === 'S1');
  const prompt =
    read && steps.find((step) => step.label === 'P' && step.requestLine > read.requestLine);
  return read && prompt ? roundMs(prompt.startedAt - read.startedAt) : null;
}

/** `file` is the capture's file name; `end` is the `attempt.end` line, once there is one. */
export function summarise(log: AttemptLog, file: string, end?: Moment): Summary {
  const { attempt: id, directory, scenario, side, seq } = log.start;
  const sequence = log.steps.filter(({ label }) => isSequenceLabel(label));
  const texts = [scenario?.message, ...sequence.map(({ facts }) => facts.text)];
  const mentioned = new Set(texts.flatMap((text) => mentionsIn(text ?? '')));
  const unused = [...log.armed].filter((rule) => !log.fired.has(rule));
  return {
    id,
    open: !end,
    directory: directory ?? log.steps.find((step) => step.directory)?.directory,
    scenario: scenario?.id,
    side,
    sequence: sequence.map(({ label }) => label),
    notation: sequence.map((step) => stepNotation(step, mentioned)).join(' '),
    steps: log.steps.map(shown),
    events: [...log.events],
    notes: [...log.notes],
    omitted: log.omitted || undefined,
    rules: { fired: [...log.fired.keys()], unused },
    nearestMisses: unused.flatMap((rule) => log.nearestMisses.get(rule) ?? []),
    injected: log.fired.size > 0,
    resolutionMs: resolutionMs(log.steps),
    cite: `${file}:L${seq}-L${end?.seq ?? log.lastLine}`,
    verdict: verdictOf(log, end),
  };
}
