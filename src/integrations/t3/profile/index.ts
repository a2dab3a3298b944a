/**
 * The profile for traffic between T3's server and its own clients, such as the web app.
 *
 * Nearly all of that traffic is RPC on one WebSocket at `/ws`, labelled `rpc`. `frames.ts` names
 * each frame after the method that it belongs to, and extracts facts such as the thread and its
 * status. Rules and scenarios can then match a single command or status change. One frame can carry
 * several of a thread's events, and its line lists each under `contains`.
 */
import type { Knowledge, Profile, Route } from '../../../engine/profile.js';
import { learnJson } from '../../../redaction/index.js';
import { MAY_HOLD_SETTINGS, type SecretScope } from '../../../redaction/policy.js';
import type { Subject } from '../../../rules/matcher.js';
import { normaliseDirectory } from '../../../model/directory.js';
import { headerValue } from '../../../wire/headers.js';
import { percentDecode } from '../../../wire/http.js';
import { DIRECTORY_HEADER } from './directory-header.js';
import { FRAME_FACTS, FrameReader } from './frames.js';

const AUTH: SecretScope = { ...MAY_HOLD_SETTINGS, carriesSecrets: true };
const THREAD_PATH = /^\/api\/orchestration\/threads\/([^/]+)$/;

function route({ method, path = '', headers }: Subject, { secrets }: Knowledge): Route {
  const thread = method === 'GET' ? THREAD_PATH.exec(path)?.[1] : undefined;
  const written = headerValue(headers, DIRECTORY_HEADER);
  const directory = written ? normaliseDirectory(percentDecode(written)) : undefined;
  let frames: FrameReader | undefined;
  return {
    readsRequest: false,
    readsReply: false,
    attributionHints: { session: thread, directory, attribution: written ? 'header' : undefined },
    label: () => (path === '/ws' ? 'rpc' : thread && 'thread-read'),
    requestFacts: () => ({ facts: {} }),
    replyFacts: () => ({}),
    learn: () => undefined,
    message({ content: { json } }, direction, native) {
      const meaning = (frames ??= new FrameReader()).read(json, native);
      // T3's settings hold passwords. Learn them even when frames are not stored, so that they are
      // redacted wherever else they appear.
      if (direction === 'to-upstream' || meaning.event?.startsWith('server.'))
        learnJson(json, MAY_HOLD_SETTINGS, secrets);
      return { ...meaning, directory };
    },
    errorBody: (_status, message) => ({ message }),
  };
}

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
  privacy: { scopeOf: (path) => (/auth/i.test(path) ? AUTH : MAY_HOLD_SETTINGS) },
  ruleFiles: [],
  observe: (known) => ({ route: (subject) => route(subject, known) }),
};
