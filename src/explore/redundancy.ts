// Each hang costs the whole patience, so a hang that follows from a confirmed finding is not tried.
import { lastOf, mayHang, type Chain } from './chain.js';
import { bodyStall } from './faults/bodies.js';
import type { Fault } from './faults/fault.js';
import { noAnswer, noAnswers } from './faults/missing-replies.js';
import { stall } from './faults/streams.js';
import { blocksOthers } from './oracles/blocks-others.js';
import { stuck } from './oracles/stuck.js';
import { stepNameOf } from './targets.js';
import type { Violation } from './violation.js';

/**
 * Whether a client that hangs under the `known` fault must hang under the `other` too. A client can
 * have separate timeouts for the headers, for the first byte and for each later one, so little follows.
 */
function impliesHang(known: Fault, other: Fault): boolean {
  if (known === bodyStall || known === stall)
    return other.category === 'silent-body' || other.category === 'heartbeats';
  return known === other || (known === noAnswer && other === noAnswers);
}

/** The step on which this chain would hang, if one of the violations has it block other attempts. */
export function blockedStepOf(chain: Chain, violations: Violation[]): string | undefined {
  const step = stepNameOf(lastOf(chain).target);
  const blocks = (known: Violation): boolean =>
    known.oracle === blocksOthers && stepNameOf(lastOf(known.chain).target) === step;
  return mayHang(chain) && violations.some(blocks) ? step : undefined;
}

/** Why the chain need not be tried, if that is so. */
export function whyRedundant(chain: Chain, confirmed: Violation[]): string | undefined {
  const { fault, target } = lastOf(chain);
  const step = stepNameOf(target);
  if (blockedStepOf(chain, confirmed)) return `a hang of ${step} is already known to block others`;
  const isKnown = confirmed
    .filter(({ oracle }) => oracle === stuck)
    .map((violation) => lastOf(violation.chain))
    .some((known) => stepNameOf(known.target) === step && impliesHang(known.fault, fault));
  return isKnown && mayHang(chain) ? `${step} is already known to hang` : undefined;
}
