import type { Profile } from '../../engine/profile.js';
import { packagePath } from '../../model/package.js';
import type { Vocabulary } from '../../model/vocabulary.js';
import { WARY, type SecretScope } from '../../redaction/policy.js';
import { AcpRequest } from './request.js';
import { AgentSessions } from './sessions.js';

/** `mcpServers`, providers, login methods and terminals hold headers, variables, arguments and URLs. */
const SETTINGS: SecretScope = { ...WARY, carriesSecrets: true };
const BRINGS_SETTINGS =
  /^(initialize|session\/(new|load|resume|fork|options)|providers\/.*|terminal\/create)$/;
/** Agents take a login's credentials in `_meta`, under names of their own. */
const LOGIN: SecretScope = {
  ...SETTINGS,
  fields: new Set(['key', 'access', 'refresh']),
  answers: new Set(['_meta']),
};

function scopeOf(method: string): SecretScope {
  if (method === 'authenticate' || method.startsWith('auth/')) return LOGIN;
  return BRINGS_SETTINGS.test(method) ? SETTINGS : WARY;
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
  turn: { starts: ['turn-start'], ends: ['turn-end'] },
  about: [
    { key: 'acpVersion', title: 'ACP version', learned: true },
    { key: 'agentName', title: 'Agent', learned: true },
    { key: 'agentVersion', title: 'Agent version', learned: true },
  ],
};

/** The Agent Client Protocol, versions 1 and 2. */
export const acp: Profile = {
  vocabulary,
  privacy: { scopeOf },
  ruleFiles: [packagePath('profiles/acp.yaml')],
  exampleRule: 'fail-prompt',
  observe(known) {
    const sessions = new AgentSessions();
    return { route: (subject) => new AcpRequest(subject, sessions, known) };
  },
};
