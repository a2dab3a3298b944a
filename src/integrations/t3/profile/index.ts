import type { Knowledge, Profile, Route } from '../../../engine/profile.js';
import { learnJson } from '../../../redaction/json.js';
import { WARY, type SecretScope } from '../../../redaction/policy.js';
import type { Subject } from '../../../rules/matcher.js';
import { FRAME_FACTS, Frames } from './frames.js';

const AUTH: SecretScope = { ...WARY, carriesSecrets: true };
const THREAD_PATH = /^\/api\/orchestration\/threads\/([^/]+)$/;

function route({ method, path = '' }: Subject, { secrets }: Knowledge): Route {
  const thread = method === 'GET' ? THREAD_PATH.exec(path)?.[1] : undefined;
  let frames: Frames | undefined;
  return {
    readsRequest: false,
    readsReply: false,
    attributionHints: { session: thread },
    label: () => (path === '/ws' ? 'rpc' : thread && 'thread-read'),
    requestFacts: () => ({ facts: {} }),
    replyFacts: () => ({}),
    learn: () => undefined,
    message({ content: { json } }, direction, native) {
      const meaning = (frames ??= new Frames()).read(json, native);
      // Settings hold passwords, which must be known even when no frame is stored.
      if (direction === 'to-upstream' || meaning.event?.startsWith('server.'))
        learnJson(json, WARY, secrets);
      return meaning;
    },
    errorBody: (_status, message) => ({ message }),
  };
}

/** For a proxy between T3's server and its own clients. */
export const t3: Profile = {
  vocabulary: {
    name: 't3',
    title: 'T3',
    labels: [
      { id: 'rpc', background: true, stream: true },
      { id: 'thread-read', background: true },
    ],
    kinds: [],
    messageFacts: FRAME_FACTS,
  },
  privacy: { scopeOf: (path) => (/auth/i.test(path) ? AUTH : WARY) },
  ruleFiles: [],
  observe: (known) => ({ route: (subject) => route(subject, known) }),
};
