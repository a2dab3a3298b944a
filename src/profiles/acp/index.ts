import type { Profile } from '../../engine/profile.js';
import type { Vocabulary } from '../../model/vocabulary.js';
import { WARY, type SecretScope } from '../../privacy/policy.js';
import { AcpRequest } from './request.js';
import { AgentSessions } from './sessions.js';

/** `mcpServers` holds headers, variables, arguments and URLs. */
const SERVERS: SecretScope = { ...WARY, carriesSecrets: true };
const BRINGS_SECRETS = /^(session\/(new|load|resume|fork)|authenticate|auth\/.*|terminal\/create)$/;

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
  privacy: { scopeOf: (method) => (BRINGS_SECRETS.test(method) ? SERVERS : WARY) },
  ruleFiles: [],
  observe(known) {
    const sessions = new AgentSessions();
    return { route: (subject) => new AcpRequest(subject, sessions, known) };
  },
};
