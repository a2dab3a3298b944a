// Decides which violations are one bug. Too little merging repeats a bug many times. Too much hides
// a second bug on the same step, and leaves a scenario that still FAILs after the first is fixed.
import { lastOf, mayHang } from './chain.js';
import type { Category } from './faults/fault.js';
import { oracles } from './oracles/index.js';
import type { ConfirmedViolation } from './result.js';
import { byTargetName, stepNameOf } from './targets.js';
import type { Trial } from './trial.js';
import type { Violation } from './violation.js';

/** What grouping needs to know. It reads no attempt, so it also works on a search that was saved. */
type Groupable = Pick<ConfirmedViolation, 'violation' | 'duplicates' | 'isReproduced' | 'caveat'>;
type Group<T> = T & { related: T[]; key: string };
type TrialResult = Pick<Trial, 'chain' | 'skipped' | 'violations'>;

/** A finding is told by its plainest fault, so these go from plain to subtle. */
const PLAINEST_FIRST: Category[] = [
  'broken-connection',
  'error-reply',
  'no-reply',
  'broken-body',
  'short-body',
  'silent-body',
  'heartbeats',
  'error-event',
  'changed-content',
];

/** Many clients start their idle timeout at the body's first byte, so bare headers count as no reply. */
export function categoryOf({ chain }: Violation): Category {
  const { name, category } = lastOf(chain).fault;
  return name === 'headers-only' ? 'no-reply' : category;
}

/** Violations can be one bug only if this is equal: the same kind of harm on the same step. */
export function harmOf({ oracle, chain, step, variant }: Violation): string {
  const { fault, target } = lastOf(chain);
  const rareFault = fault.impossibleOnIntactConnection && fault.name;
  return [oracle.name, variant, step ?? stepNameOf(target), rareFault].filter(Boolean).join(' ');
}

/** A crash's message depends on the fault, even if one missing handler is the cause of them all. */
function symptomOf({ variant, whatHappened }: Violation): string {
  return variant ?? whatHappened;
}

const STOPPED_BODIES: Category[] = ['broken-body', 'short-body', 'silent-body'];

export function isSameBug(one: Violation, other: Violation): boolean {
  if (harmOf(one) !== harmOf(other)) return false;
  // If an oracle has one fix for every fault, as for a repeated write, the fault makes no difference.
  if (!one.oracle.fixFor || categoryOf(one) === categoryOf(other)) return true;
  // A promise that is left pending when a body stops has one cause, whatever stopped the body.
  const isBodyUnsettled = (each: Violation): boolean =>
    each.variant === 'unsettled' && STOPPED_BODIES.includes(categoryOf(each));
  if (isBodyUnsettled(one) && isBodyUnsettled(other)) return true;
  // A client that mishandles a stall in mid-body has no timeout at all, which explains its other hangs.
  const isOneStall = [one, other].some((each) => categoryOf(each) === 'silent-body');
  const areRelated =
    mayHang(one.chain) && mayHang(other.chain) ? isOneStall : one.usualFix === other.usualFix;
  return areRelated && symptomOf(one) === symptomOf(other);
}

const BROKEN_REPLIES: Category[] = ['broken-body', 'short-body', 'error-event'];

/**
 * Names the faults under which the bug shows. If a client answers two very different failures with
 * the same symptom, it treats them all alike, as with an empty `catch` round a request or a stream.
 */
function scopeOf(violation: Violation, all: Violation[]): string {
  const alike = all.filter(
    (other) => harmOf(other) === harmOf(violation) && symptomOf(other) === symptomOf(violation),
  );
  const showsUnder = (...categories: Category[]): boolean =>
    categories.every((category) => alike.some((other) => categoryOf(other) === category));
  const category = categoryOf(violation);
  if (!violation.oracle.fixFor || showsUnder('error-reply', 'broken-connection'))
    return 'any fault';
  const hidesStreamErrors = showsUnder('broken-body', 'error-event');
  return hidesStreamErrors && BROKEN_REPLIES.includes(category) ? 'any broken reply' : category;
}

/** Fewer faults come first, and then plainer ones. The timing of the trials makes no difference. */
export function plainestFirst(left: Violation, right: Violation): number {
  const order = ({ chain }: Violation): number =>
    PLAINEST_FIRST.indexOf(lastOf(chain).fault.category);
  return (
    left.chain.length - right.chain.length ||
    order(left) - order(right) ||
    lastOf(left.chain).priority - lastOf(right.chain).priority ||
    byTargetName(lastOf(left.chain), lastOf(right.chain))
  );
}

/** The worst kind of bug comes first, and a finding that may not be real comes after all the others. */
function worstFirst(left: Groupable, right: Groupable): number {
  const doubt = ({ violation, caveat, isReproduced }: Groupable): number =>
    Number(violation.chain.some(({ fault }) => fault.impossibleOnIntactConnection)) +
    2 * Number(caveat !== undefined || !isReproduced);
  const kind = ({ violation }: Groupable): number => oracles.indexOf(violation.oracle);
  return (
    doubt(left) - doubt(right) ||
    kind(left) - kind(right) ||
    plainestFirst(left.violation, right.violation)
  );
}

/**
 * If a fault does the same harm on every step of an upstream, the cause is in code that the steps
 * share, such as a missing timeout. Returns a key for that bug, if this violation is part of one.
 */
function sharedCodeKey(violation: Violation, trials: TrialResult[]): string | undefined {
  const { oracle, chain, step } = violation;
  const { fault, target } = lastOf(chain);
  const { upstream } = target.match;
  const key = [oracle.name, violation.variant, upstream, 'any step', fault.name]
    .filter(Boolean)
    .join(' ');
  if (oracle.isOneBugPerUpstream) return key;
  const alike = trials.filter((trial) => {
    const last = lastOf(trial.chain);
    // A client may not wait for a notification's reply at all, so that shows nothing either way.
    const isUpkeep = last.target.type === 'step' && last.target.isUpkeep;
    return (
      !trial.skipped && !isUpkeep && last.fault === fault && last.target.match.upstream === upstream
    );
  });
  const isSameHarm = (other: Violation): boolean =>
    other.oracle === oracle && (!oracle.fixFor || symptomOf(other) === symptomOf(violation));
  const steps = new Set(alike.map((trial) => stepNameOf(lastOf(trial.chain).target)));
  const isOnEveryStep = alike.every(({ violations }) => violations.some(isSameHarm));
  return !step && steps.size >= 2 && isOnEveryStep ? key : undefined;
}

function mergeAcrossSteps<T extends Groupable>(
  findings: Group<T>[],
  trials: TrialResult[],
): Group<T>[] {
  const merged = new Map<string, Group<T>>();
  for (const finding of findings) {
    const key = sharedCodeKey(finding.violation, trials) ?? finding.key;
    const first = merged.get(key);
    first?.related.push(finding, ...finding.related);
    first?.duplicates.push(finding.violation, ...finding.duplicates);
    if (!first) merged.set(key, { ...finding, key });
  }
  return [...merged.values()];
}

/** Makes one finding of each bug, with the worst first. */
export function groupIntoFindings<T extends Groupable>(
  confirmed: T[],
  trials: TrialResult[],
): Group<T>[] {
  const seen = confirmed.flatMap(({ violation, duplicates }) => [violation, ...duplicates]);
  const findings: Group<T>[] = [];
  for (const each of confirmed.toSorted((a, b) => plainestFirst(a.violation, b.violation))) {
    const { violation, duplicates } = each;
    const key = `${harmOf(violation)} ${scopeOf(violation, seen)}`;
    const finding = findings.find(
      (it) =>
        it.key === key ||
        [it.violation, ...it.duplicates].some((other) => isSameBug(other, violation)),
    );
    finding?.related.push(each);
    finding?.duplicates.push(violation, ...duplicates);
    if (!finding) findings.push({ ...each, duplicates: [...duplicates], related: [], key });
  }
  return mergeAcrossSteps(findings, trials).sort(worstFirst);
}
