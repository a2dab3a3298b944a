import { formatDuration } from '../model/duration.js';
import { isSubmission } from '../model/labels.js';
import { oneOrMany, type ExpectedStep, type StepResult } from '../model/scenario.js';
import type { AttemptLog, LoggedStep } from './attempt-log.js';
import { answered, fail, insufficient, listed, requested, type Finding } from './finding.js';

function listProblem(expected: ExpectedStep, ids: string[] | undefined): string | undefined {
  const { has = [], lacks = [], skills, empty } = expected;
  if (has.length + lacks.length === 0 && !skills && empty === undefined) return undefined;
  if (!ids) return 'shows no readable list';
  if (skills && JSON.stringify(skills) !== JSON.stringify(ids)) {
    return `has ${listed(ids)}, not ${listed(skills)}`;
  }
  const missing = has.filter((id) => !ids.includes(id));
  if (missing.length > 0) return `lacks ${listed(missing)}`;
  const unwanted = lacks.filter((id) => ids.includes(id));
  if (unwanted.length > 0) return `holds ${listed(unwanted)}`;
  if (empty === undefined || empty === (ids.length === 0)) return undefined;
  return empty ? 'is not empty' : 'is empty';
}

/** Judges what the client sent. */
export function compareRequest(
  expected: ExpectedStep,
  step: LoggedStep,
  log: AttemptLog,
): Finding | undefined {
  if (!isSubmission(step.label)) return undefined;
  const { skills, delivery = null, name, text = '', files = [] } = step.facts;
  const attached = files.length > 0 || text.trim() !== (log.start.scenario?.message ?? text).trim();
  if (expected.attachment !== undefined && expected.attachment !== attached) {
    return insufficient(`${requested(step)} shows ${attached ? 'an' : 'no'} attachment`);
  }
  const problem = listProblem(expected, skills);
  if (problem) return fail(`${requested(step)} ${problem}`);
  if (expected.delivery !== undefined && expected.delivery !== delivery) {
    return fail(`${requested(step)} has delivery ${delivery}, not ${expected.delivery}`);
  }
  if (expected.name !== undefined && expected.name !== name) {
    return fail(`${requested(step)} is named ${name}, not ${expected.name}`);
  }
  return undefined;
}

export function acceptedResults({ result, injected, status }: ExpectedStep): StepResult[] {
  if (result) return oneOrMany(result);
  return injected || status ? ['ok', 'error', 'timeout'] : ['ok'];
}

function compareResult(expected: ExpectedStep, step: LoggedStep): Finding | undefined {
  const accepted = acceptedResults(expected);
  if (accepted.includes(step.result)) return undefined;
  const wanted = accepted.join(' or ');
  if (step.result === 'aborted') {
    const waited = formatDuration(step.durationMs ?? 0);
    return fail(`the client gave up on ${answered(step)} after only ${waited}; expected ${wanted}`);
  }
  const status = step.status === undefined ? '' : ` with status ${step.status}`;
  return insufficient(
    `${answered(step)} ended as ${step.result}${status}; the row needs ${wanted}`,
  );
}

/** Judges how the step ended, and what came back. */
export function compareReply(
  expected: ExpectedStep,
  step: LoggedStep,
  log: AttemptLog,
): Finding | undefined {
  const outcome = compareResult(expected, step);
  if (outcome?.result === 'FAIL') return outcome;
  if (expected.injected !== undefined && expected.injected !== step.injected) {
    const [is, needs] = step.injected ? ['injected', 'native'] : ['native', 'injected'];
    return insufficient(`${answered(step)} is ${is}; the row needs it ${needs}`);
  }
  if (outcome) return outcome;
  if (expected.status !== undefined && expected.status !== step.status) {
    return insufficient(`${answered(step)} has status ${step.status}, not ${expected.status}`);
  }
  const ids = step.facts.skills ?? step.facts.commands;
  const problem = isSubmission(step.label) ? undefined : listProblem(expected, ids);
  if (problem) return insufficient(`${answered(step)} ${problem}, so the row was not set up`);

  const from = step.faultLine ?? step.requestLine;
  const until = step.release?.line ?? step.responseLine ?? Infinity;
  const noted = ({ name, line }: AttemptLog['notes'][number]): boolean =>
    name === expected.during && line > from && line < until;
  if (expected.during === undefined || log.notes.some(noted)) return undefined;
  return insufficient(
    `the driver did not note "${expected.during}" while ${requested(step)} was held`,
  );
}
