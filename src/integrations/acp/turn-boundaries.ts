import type { Meaning } from '../../engine/profile.js';
import { dig, digText } from '../../model/json.js';
import type { Facts } from '../../model/summary.js';
import type { AgentSession } from './sessions.js';

export function definedFacts(facts: Facts): Facts {
  return Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined));
}

/**
 * Whether an idle update ends a turn. Some agents never report `running`, so an idle update also
 * ends a prompted turn if it has a new stop reason.
 */
function endsTurn({ turn, lastStop }: AgentSession, stopReason: string | undefined): boolean {
  if (turn === 'prompted') return stopReason !== undefined && stopReason !== lastStop;
  return turn === 'running';
}

/**
 * Decides whether a version 2 state update starts or ends a turn. These updates are snapshots: an
 * agent may repeat one, including its stop reason, and sends one when a session is resumed. So only
 * a change of state counts.
 *
 * An update that a rule injected comes with no `session`. It is judged by its content alone, and
 * changes no state.
 */
export function turnBoundary(update: unknown, session: AgentSession | undefined): Meaning {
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
  return { kind: 'turn-end', facts: definedFacts({ stopReason, code, message }) };
}
