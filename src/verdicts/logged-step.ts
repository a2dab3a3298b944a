// One exchange as a verdict sees it, from its request to its reply.
import type { RecordOf, Releaser } from '../model/records.js';
import type { StepResult } from '../model/scenario.js';
import type { Facts, Step } from '../model/summary.js';
import type { LabelTraits } from '../model/vocabulary.js';
import { isSuccess } from '../wire/http.js';

/** The facts that a profile read from a line, with any reasons not to rely on them. */
export interface ObservedFacts {
  facts?: Facts;
  factProblems?: Record<string, string>;
  /** Why a body that could have given more was not read. */
  uninspected?: string;
}

/** What earlier lines of the capture showed about a step's directory and session. */
export interface PriorState {
  /** The line of the first request that made the server load this directory. */
  firstRead?: number;
  turn?: { line: number; running: boolean };
}

export interface LoggedStep extends Step, PriorState, Omit<ObservedFacts, 'facts'> {
  /** Its label, after its upstream's name if the run has several. */
  name: string;
  traits: LabelTraits;
  directory?: string;
  session?: string;
  /**
   * It had no directory or known session, and was given to the only attempt or turn that was open.
   */
  byElimination?: boolean;
  startedAt: number;
  endedAt?: number;
  /** If its reply was a stream: when that closed, and how much earlier it may really have closed. */
  streamEnd?: { t: number; lateMs: number };
  /** A rule fired on a message of its stream. The step itself still counts as not `injected`. */
  hasMessageFault?: boolean;
  /** The hash of a key that the engine found under a usual name, such as `Idempotency-Key`. */
  idempotencyKey?: string;
  gaveUp: boolean;
  /** A rule kept it from the upstream. */
  wasWithheld?: boolean;
  /** How much earlier than recorded it may have started or ended, if the event loop was blocked. */
  lateStartMs: number;
  lateEndMs: number;
  faultLine?: number;
  release?: { line: number; by: Releaser };
}

function resultOf(response: RecordOf<'response'>, minWaitMs: number): StepResult {
  const { outcome, status, facts, durationMs, cutBy } = response;
  if (outcome === 'shutdown' || cutBy === 'end') return 'pending';
  if (outcome === 'client-abort') return durationMs >= minWaitMs ? 'timeout' : 'aborted';
  const isGood = !response.rpcError && (response.transport !== undefined || isSuccess(status));
  return outcome === 'complete' && isGood && !facts?.unreadable ? 'ok' : 'error';
}

export function openStep(
  label: string,
  traits: LabelTraits,
  { upstream, exchange, seq, t }: RecordOf<'request' | 'fault'>,
): LoggedStep {
  return {
    label,
    name: label,
    upstream,
    traits,
    exchange,
    result: 'pending',
    injected: false,
    requestLine: seq,
    facts: {},
    startedAt: t,
    gaveUp: false,
    lateStartMs: 0,
    lateEndMs: 0,
  };
}

/** A step whose reply is a stream is over once that stream has opened. */
export function endStep(
  step: LoggedStep,
  reply: RecordOf<'response' | 'response.start'>,
  minWaitMs: number,
): void {
  step.status = reply.status;
  step.responseLine = reply.seq;
  step.endedAt = reply.t;
  if (reply.type === 'response.start') {
    step.result = reply.status < 300 ? 'ok' : 'error';
    return;
  }
  step.result = resultOf(reply, minWaitMs);
  step.lateEndMs = reply.lateMs ?? 0;
  step.injected = reply.injected;
  step.rule = reply.rule;
  step.idempotencyKey = reply.idempotencyKey;
  step.durationMs = reply.durationMs;
  step.facts = { ...step.facts, ...reply.facts };
  if (reply.factProblems) step.factProblems = { ...step.factProblems, ...reply.factProblems };
  step.uninspected ??= reply.uninspected;
  step.wasWithheld = reply.injected && reply.forwarded === false;
  step.gaveUp = reply.outcome === 'client-abort';
}
