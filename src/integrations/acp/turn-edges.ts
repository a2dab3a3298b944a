import type { Meaning } from '../../engine/profile.js';
import { dig, digText } from '../../model/json.js';
import type { Facts } from '../../model/summary.js';
import type { AgentSession } from './sessions.js';

export function given(facts: Facts): Facts {
  return Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined));
}

/** An agent that never said `running` still ends a prompted turn, by a reason that is no repeat. */
function endsTurn({ turn, lastStop }: AgentSession, stopReason: string | undefined): boolean {
  if (turn === 'prompted') return stopReason !== undefined && stopReason !== lastStop;
  return turn === 'running';
}

/**
 * Version 2's state updates are snapshots: an agent may repeat one, stop reason and all, and sends
 * one on a resume. Only a change bounds a turn. One that a rule made has no `session`, and is read alone.
 */
export function turnEdge(update: unknown, session: AgentSession | undefined): Meaning {
  const state = digText(update, 'state');
  if (state === 'running' || state === 'requires_action') {
    const starts = session ? session.turn !== 'running' : state === 'running';
    if (session) session.turn = 'running';
    return starts ? { kind: 'turn-start' } : {};
  }
  if (state !== 'idle') return {};
  const stopReason = digText(update, 'stopReason');
  if (session) {
    const ends = endsTurn(session, stopReason);
    session.lastStop = stopReason ?? session.lastStop;
    if (!ends) return {};
    session.turn = undefined;
  }
  const [code, message] = [dig(update, 'error', 'code'), digText(update, 'error', 'message')];
  return { kind: 'turn-end', facts: given({ stopReason, code, message }) };
}
