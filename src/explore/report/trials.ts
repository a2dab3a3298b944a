import type { ClientActivity } from '../../reports/client-activity.js';
import { describeChain, describePlace, lastOf } from '../chain.js';
import { sentenceOf } from '../violation.js';
import type { SavedTrial } from './saved-search.js';

/** What each result of a trial means. */
export const RESULTS = {
  finding: 'a finding',
  'to judge': 'for you to judge',
  unconfirmed: 'went wrong once, but was not confirmed',
  same: 'the same result as with no fault',
  failed: 'failed visibly, which is correct',
  unjudged: 'could not be compared with a fault-free run',
  skipped: 'skipped, or not tried',
};

export interface ReportedTrial {
  on: 'step' | 'event';
  place: string;
  fault: string;
  result: keyof typeof RESULTS;
  /** The result in a word or two, such as `same` or `STUCK`. */
  label: string;
  sentence: string;
  /** The numbers of the findings that it belongs to. */
  findings: number[];
  /** These are absent if it never ran. */
  attempt?: string;
  cite?: string;
  client?: ClientActivity;
}

const ENDINGS: Record<string, string> = {
  same: 'the client gets the same result as with no fault',
  failed: 'the client reports a failure',
  stuck: 'the client has not ended when the trial does',
};

function judgement(
  { chain, attempt, skipped, violations, toJudge, isUnconfirmed, ending = '' }: SavedTrial,
  isFinding: boolean,
): Pick<ReportedTrial, 'result' | 'label' | 'sentence'> {
  const faults = describeChain(chain);
  if (skipped) {
    const label = attempt ? 'skipped' : 'not tried';
    return { result: 'skipped', label, sentence: `${faults}: ${skipped}` };
  }
  if (violations.length > 0) {
    const kinds = violations.map(({ oracle }) => oracle.name.toUpperCase()).join(', ');
    const sentence = violations.map(sentenceOf).join(' ');
    if (isFinding) return { result: 'finding', label: kinds, sentence };
    const doubt = isUnconfirmed ? 'not reproduced' : 'not confirmed';
    return { result: 'unconfirmed', label: `${kinds}, ${doubt}`, sentence };
  }
  const sentence = `When ${faults}, ${toJudge ?? ENDINGS[ending] ?? 'the client completes'}.`;
  if (toJudge) return { result: 'to judge', label: 'to judge', sentence };
  const result = ending === 'same' || ending === 'failed' ? ending : 'unjudged';
  return { result, label: ending, sentence };
}

export function reportedTrial(
  trial: SavedTrial,
  findings: number[],
  client: ClientActivity | undefined,
): ReportedTrial {
  const { fault, target } = lastOf(trial.chain);
  return {
    on: target.type,
    place: describePlace(trial.chain),
    fault: fault.name,
    ...judgement(trial, findings.length > 0),
    findings,
    attempt: trial.attempt?.id,
    cite: trial.attempt?.cite,
    client,
  };
}
