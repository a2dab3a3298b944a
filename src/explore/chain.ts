import type { RuleInput } from '../rules/schema.js';
import type { Fault, RuleSettings } from './faults/fault.js';
import type { Target } from './targets.js';

/** A fault from the registry, aimed at one target. */
export interface PlannedFault {
  fault: Fault;
  target: Target;
  /** It hits the client's retry of the request, and not its first try. */
  isRetry?: boolean;
  /** Which of the step's requests it hits, if not the first. */
  nth?: number;
  rule: RuleSettings;
  /** Lower numbers run first. */
  priority: number;
  /** No client could tell this fault from a real answer. */
  looksLikeValidReply?: boolean;
  /** It hits an event that the client probably ignores. */
  isProbablyIgnored?: boolean;
  /** The ID of its workload, unless that is the first. */
  workload?: string;
  /** The kinds of bug that it shows by itself. A fault that follows it is not blamed for these. */
  knownHarm?: string[];
}

/**
 * The faults of one trial, which are armed together. The last is the one under test. Any before it
 * lead the client there, as an error leads it to a retry or to a fallback server.
 */
export type Chain = PlannedFault[];

export const lastOf = (chain: Chain): PlannedFault => chain.at(-1) as PlannedFault;

/** Whether the client gets a false answer that it cannot tell from a true one. */
export function misleadsClient(chain: Chain): boolean {
  return chain.some(({ looksLikeValidReply }) => looksLikeValidReply);
}

/** Whether the client is left waiting, so that the trial takes its timeout or the whole patience. */
export function mayHang(chain: Chain): boolean {
  const { fault, rule } = lastOf(chain);
  const isHeld = rule.action === 'hold-until-timeout';
  return isHeld || fault.category === 'silent-body' || fault.category === 'heartbeats';
}

/**
 * These trials wait until every depth is done. A correct client may cache a reply that looks valid,
 * which would spoil later trials, and housekeeping events rarely show a bug.
 */
export function runsLast(chain: Chain): boolean {
  return misleadsClient(chain) || lastOf(chain).isProbablyIgnored === true;
}

function targetName({ target, nth }: PlannedFault): string {
  return nth ? `${target.name} no. ${nth}` : target.name;
}

function describeFault(planned: PlannedFault): string {
  const { fault, target, rule, isRetry } = planned;
  if (target.type === 'step')
    return fault.describe(isRetry ? 'its retry' : targetName(planned), '');
  const noun = target.match.event === undefined ? 'message' : `"${target.match.event}" event`;
  const event = rule.skip ? `${noun} no. ${rule.skip + 1}` : `its first ${noun}`;
  const direction = target.match.direction === 'to-upstream' ? 'sent on' : 'of';
  return fault.describe(`the stream ${direction} ${target.stream}`, event);
}

/** For example, "GET /items gets an error and then its retry gets no answer". */
export function describeChain(chain: Chain): string {
  const { workload } = lastOf(chain);
  const faults = chain.map(describeFault).join(' and then ');
  return workload === undefined ? faults : `${faults} in the workload ${workload}`;
}

/** Where the last fault hits. For example, "GET /mirror, once GET /items gets an error". */
export function describePlace(chain: Chain): string {
  const last = lastOf(chain);
  const after = chain.length > 1 ? `, once ${describeChain(chain.slice(0, -1))}` : '';
  const workload = last.workload === undefined ? '' : `${last.workload}: `;
  return `${workload}${last.isRetry ? 'the retry of ' : ''}${targetName(last)}${after}`;
}

export function rulesOf(chain: Chain): RuleInput[] {
  return chain.map(({ fault, rule }, index) => ({ id: `${fault.name}-${index + 1}`, ...rule }));
}
