/**
 * The profile for OpenCode's own requests to its model. It is the `http` profile, and also reads which
 * session and directory a request is for, so that attempts that run side by side each get their own.
 */
import type { AttributionHints } from '../../../engine/attempts/placement.js';
import type { Profile, Route } from '../../../engine/profile.js';
import { normaliseDirectory } from '../../../model/directory.js';
import { digList, digText } from '../../../model/json.js';
import { extendProfile } from '../../../profiles/declared/extended.js';
import { http } from '../../../profiles/http/index.js';
import type { Subject } from '../../../rules/matcher.js';
import type { Content } from '../../../wire/content.js';
import { headerValue } from '../../../wire/headers.js';

/** The system prompt tells the model where it works. */
const WORKING_DIRECTORY = /^ *Working directory: (.+)$/m;

function hintsOf({ headers }: Subject, body: Content | undefined): AttributionHints {
  const session = headerValue(headers, 'x-opencode-session-id');
  const [written] = digList(body?.json, 'messages')
    .filter((message) => digText(message, 'role') === 'system')
    .flatMap((message) => WORKING_DIRECTORY.exec(digText(message, 'content') ?? '')?.[1] ?? []);
  if (written === undefined) return { session };
  return { session, directory: normaliseDirectory(written), attribution: 'body' };
}

function route(subject: Subject, body: Content | undefined): Route {
  const hints = hintsOf(subject, body);
  return {
    readsRequest: subject.method === 'POST',
    readsReply: false,
    attributionHints: hints,
    label: () => undefined,
    requestFacts: () => ({}),
    replyFacts: () => ({}),
    learn: () => undefined,
    message: () => ({ session: hints.session, directory: hints.directory }),
    errorBody: () => undefined,
  };
}

export const openCodeModel: Profile = extendProfile(
  {
    vocabulary: { name: 'opencode-model', title: 'model', labels: [], kinds: [] },
    privacy: http.privacy,
    ruleFiles: [],
    observe: () => ({ route }),
  },
  http,
);
