/**
 * The profile for the Agent Client Protocol (ACP), which editors speak to coding agents as JSON-RPC
 * over stdio.
 *
 * Each JSON-RPC call is a request, and the agent's `session/update` notifications are messages. A
 * `session/prompt` call, labelled `P`, starts a turn. In version 1 the reply to that call ends the
 * turn. In version 2 the reply only confirms receipt, and state updates start and end the turn.
 *
 * `request.ts` reads the calls and notifications, `sessions.ts` remembers each session's directory,
 * state and parent, and `turn-boundaries.ts` decides which state updates start or end a turn.
 */
import type { Profile } from '../../engine/profile.js';
import { packagePath } from '../../model/package.js';
import type { Vocabulary } from '../../model/vocabulary.js';
import { MAY_HOLD_SETTINGS, type SecretScope } from '../../redaction/policy.js';
import { AcpRequest } from './request.js';
import { AgentSessions } from './sessions.js';

/**
 * The settings of MCP servers, providers, login methods and terminals can hold credentials in their
 * headers, variables, arguments and URLs.
 */
const SETTINGS: SecretScope = { ...MAY_HOLD_SETTINGS, carriesSecrets: true };
const METHODS_WITH_SETTINGS =
  /^(initialize|session\/(new|load|resume|fork|options)|providers\/.*|terminal\/create)$/;
/** A login sends its credentials in `_meta`, under names that each agent chooses. */
const LOGIN: SecretScope = {
  ...SETTINGS,
  fields: new Set(['key', 'access', 'refresh']),
  answers: new Set(['_meta']),
};

function scopeOf(method: string): SecretScope {
  if (method === 'authenticate' || method.startsWith('auth/')) return LOGIN;
  return METHODS_WITH_SETTINGS.test(method) ? SETTINGS : MAY_HOLD_SETTINGS;
}

const vocabulary: Vocabulary = {
  name: 'acp',
  title: 'acp',
  labels: [
    { id: 'initialize', background: true },
    { id: 'session-new', background: true },
    { id: 'P', facts: ['text'], replyFacts: ['stopReason'], submits: true, text: 'text' },
    { id: 'permission', replyFacts: ['outcome', 'option'], background: true, nested: true },
  ],
  kinds: [
    { id: 'turn-start' },
    { id: 'text' },
    { id: 'turn-end', facts: ['stopReason', 'code', 'message'] },
  ],
  messageFacts: ['depth', 'parent'],
  turn: { starts: ['turn-start'], ends: ['turn-end'] },
  about: [
    { key: 'acpVersion', title: 'ACP version', learned: true },
    { key: 'agentName', title: 'Agent', learned: true },
    { key: 'agentVersion', title: 'Agent version', learned: true },
  ],
};

export const acp: Profile = {
  vocabulary,
  privacy: { scopeOf, identityFacts: ['parent'] },
  ruleFiles: [packagePath('profiles/acp.yaml')],
  exampleRule: 'fail-prompt',
  observe(known) {
    const sessions = new AgentSessions();
    return { route: (subject) => new AcpRequest(subject, sessions, known) };
  },
};
