// Builds an attempt's public summary from its log.
import { roundMs } from '../model/duration.js';
import { digText } from '../model/json.js';
import type { Step, Summary } from '../model/summary.js';
import type { AttemptLog, AttemptEnd } from './attempt-log.js';
import type { LoggedStep } from './logged-step.js';
import { stepNotation, wordsIn } from './notation.js';
import { verdictOf } from './verdict.js';

function publicStep(step: LoggedStep): Step {
  const { label, upstream, exchange, result, injected, rule, status, facts } = step;
  const { requestLine, responseLine, durationMs } = step;
  return {
    label,
    upstream,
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

function resolutionMs({ steps, vocabulary: { resolution } }: AttemptLog): number | null {
  const from = steps.find(({ label }) => label === resolution?.from);
  const to = from && steps.find((it) => it.label === resolution?.to && it.exchange > from.exchange);
  return from && to ? roundMs(to.startedAt - from.startedAt) : null;
}

function wasFaulted({ injected, hasMessageFault = false }: LoggedStep): boolean {
  return injected || hasMessageFault;
}

/** The notation shows the compared steps, and any other exchange on which a rule fired. */
function notationOf({ steps, unlabelled, start, vocabulary }: AttemptLog): string {
  const noted = [
    ...steps.filter((step) => wasFaulted(step) || !step.traits.background),
    ...unlabelled,
  ];
  const texts = noted.map(({ facts, traits }) => digText(facts, traits.text ?? ''));
  const notable = new Set([start.scenario?.message, ...texts].flatMap((it) => wordsIn(it ?? '')));
  return noted
    .sort((left, right) => left.exchange - right.exchange)
    .map((step) => stepNotation({ ...step, injected: wasFaulted(step) }, vocabulary, notable))
    .join(' ');
}

/** `file` is the capture's file name; `end` is the `attempt.end` line, once there is one. */
export function summarise(log: AttemptLog, file: string, end?: AttemptEnd): Summary {
  const { attempt: id, directory, scenario, side, seq } = log.start;
  const sequence = log.steps.filter(({ traits }) => !traits.background);
  const { fired, unused, nearestMisses } = log.rules;
  return {
    id,
    open: !end,
    directory: directory ?? log.steps.find((step) => step.directory)?.directory,
    scenario: scenario?.id,
    side,
    sequence: sequence.map(({ label }) => label),
    notation: notationOf(log),
    steps: log.steps.map(publicStep),
    events: log.events.map(({ factProblems: _problems, ...event }) => event),
    notes: log.notes.map(({ name, line }) => ({ name, line })),
    omitted: log.omitted || undefined,
    rules: { fired: [...fired.keys()], unused },
    nearestMisses: unused.flatMap((rule) => nearestMisses.get(rule) ?? []),
    injected: fired.size > 0,
    resolutionMs: resolutionMs(log),
    cite: `${file}:L${seq}-L${end?.seq ?? log.lastLine}`,
    verdict: verdictOf(log, end),
  };
}
