// Compares one recorded step with the expected step that it was paired with.
import { formatDuration } from '../model/duration.js';
import { expectedFacts } from '../model/expected-facts.js';
import { digText, isList } from '../model/json.js';
import { vocabularyOf, isReplyFact } from '../model/labels.js';
import { oneOrMany, type ExpectedStep, type StepResult } from '../model/scenario.js';
import type { AttemptLog } from './attempt-log.js';
import { compareFacts, whyUnreliable } from './compare-facts.js';
import {
  citeReply,
  fail,
  insufficient,
  formatIds,
  citeRequest,
  type Blame,
  type Objection,
} from './objection.js';
import type { LoggedStep } from './logged-step.js';

function listProblem(
  { has = [], lacks = [], empty }: ExpectedStep,
  ids: unknown,
): string | undefined {
  if (!isList(ids)) return 'shows no readable list';
  const missing = has.filter((id) => !ids.includes(id));
  if (missing.length > 0) return `lacks ${formatIds(missing)}`;
  const unwanted = lacks.filter((id) => ids.includes(id));
  if (unwanted.length > 0) return `holds ${formatIds(unwanted)}`;
  if (empty === undefined || empty === (ids.length === 0)) return undefined;
  return empty ? 'is not empty' : 'is empty';
}

/** Compares the facts of either the request or the reply. */
function compareHalf(
  half: 'request' | 'reply',
  expected: ExpectedStep,
  step: LoggedStep,
  log: AttemptLog,
  blame: Blame,
): Objection | undefined {
  const { traits } = step;
  const isHere = (fact: string): boolean => isReplyFact(traits, fact) === (half === 'reply');
  const who = half === 'reply' ? citeReply(step) : citeRequest(step);
  const wanted = Object.entries(
    expectedFacts(expected, vocabularyOf(log.vocabulary, step.upstream)),
  );
  const here = Object.fromEntries(wanted.filter(([fact]) => isHere(fact)));
  const wrongFact = compareFacts(here, step, who, blame);
  const checksList = expected.has?.length || expected.lacks?.length || expected.empty !== undefined;
  if (wrongFact || !checksList || !traits.list || !isHere(traits.list)) return wrongFact;
  const problem = listProblem(expected, step.facts[traits.list]);
  if (!problem) return undefined;
  return (whyUnreliable(traits.list, step) ? insufficient : blame)(`${who} ${problem}`);
}

function hasAttachment({ traits, facts }: LoggedStep, log: AttemptLog): boolean {
  const text = digText(facts, traits.text ?? '') ?? '';
  const files = facts[traits.attachments ?? ''];
  const message = log.start.scenario?.message ?? text;
  return (isList(files) && files.length > 0) || text.trim() !== message.trim();
}

/** Judges what the client sent. */
export function judgeRequest(
  expected: ExpectedStep,
  step: LoggedStep,
  log: AttemptLog,
): Objection | undefined {
  const { attachments = '' } = step.traits;
  const unread = expected.attachment !== undefined && whyUnreliable(attachments, step);
  if (unread) return insufficient(`${citeRequest(step)} cannot show its ${attachments}: ${unread}`);
  if (expected.attachment !== undefined && expected.attachment !== hasAttachment(step, log)) {
    return insufficient(
      `${citeRequest(step)} shows ${expected.attachment ? 'no' : 'an'} attachment`,
    );
  }
  return compareHalf('request', expected, step, log, fail);
}

export function acceptedResults({ result, injected, status }: ExpectedStep): StepResult[] {
  if (result) return oneOrMany(result);
  return injected || status ? ['ok', 'error', 'timeout'] : ['ok'];
}

function judgeDuring(
  { during }: ExpectedStep,
  step: LoggedStep,
  log: AttemptLog,
): Objection | undefined {
  const from = step.faultLine ?? step.requestLine;
  const until = step.release?.line ?? step.responseLine ?? Infinity;
  const isNoted = log.notes.some(
    ({ name, line }) => name === during && line > from && line < until,
  );
  if (during === undefined || isNoted) return undefined;
  return insufficient(`the driver did not note "${during}" while ${citeRequest(step)} was held`);
}

/**
 * If the proxy's event loop was blocked, we may not know whether the client waited for `minWait`.
 */
function uncertainWait(
  accepted: StepResult[],
  step: LoggedStep,
  log: AttemptLog,
): Objection | undefined {
  const { gaveUp, durationMs = 0, lateStartMs, lateEndMs } = step;
  const [least, most] = [Math.max(0, durationMs - lateEndMs), durationMs + lateStartMs];
  const eitherWillDo = accepted.includes('timeout') && accepted.includes('aborted');
  if (!gaveUp || eitherWillDo || least >= log.minWaitMs || most < log.minWaitMs) return undefined;
  const range = `${formatDuration(least)} and ${formatDuration(most)}`;
  return insufficient(
    `the proxy stood still, so the client waited for ${citeReply(step)} anywhere between ${range}`,
  );
}

/** Judges how the step ended, and what came back. */
export function judgeReply(
  expected: ExpectedStep,
  step: LoggedStep,
  log: AttemptLog,
): Objection | undefined {
  const accepted = acceptedResults(expected);
  const wanted = accepted.join(' or ');
  const isAccepted = accepted.includes(step.result);
  const uncertain = uncertainWait(accepted, step, log);
  if (uncertain) return uncertain;
  if (!isAccepted && step.result === 'aborted') {
    const waited = formatDuration(step.durationMs ?? 0);
    return fail(
      `the client gave up on ${citeReply(step)} after only ${waited}; expected ${wanted}`,
    );
  }
  if (expected.injected !== undefined && expected.injected !== step.injected) {
    const [is, needs] = step.injected ? ['injected', 'native'] : ['native', 'injected'];
    return insufficient(`${citeReply(step)} is ${is}; the row needs it ${needs}`);
  }
  // The server is never blamed for a reply that a rule changed.
  const blamesServer = log.auditsServer && !step.injected;
  const blame = blamesServer ? fail : insufficient;
  if (!isAccepted) {
    const status = step.status === undefined ? '' : ` with status ${step.status}`;
    return blame(`${citeReply(step)} ended as ${step.result}${status}; the row needs ${wanted}`);
  }
  if (expected.status !== undefined && expected.status !== step.status) {
    return blame(`${citeReply(step)} has status ${step.status}, not ${expected.status}`);
  }
  const notSetUp: Blame = (reason) => insufficient(`${reason}, so the row was not set up`);
  return (
    compareHalf('reply', expected, step, log, blamesServer ? fail : notSetUp) ??
    judgeDuring(expected, step, log)
  );
}
