import { routeOf, segmentsOf } from './path.js';

export type OperationKind =
  | 'skills'
  | 'models'
  | 'commands'
  | 'events'
  | 'info'
  | 'prompt'
  | 'command'
  | 'compact'
  | 'interrupt'
  | 'move'
  /** Its reply describes one session or a list of them. */
  | 'sessions'
  /** It creates a session, and only its body names the directory. */
  | 'create'
  /** Its body names the session that it acts for. */
  | 'for-session'
  /** A stream from one terminal or one session's log. Its messages are not server events. */
  | 'private-stream'
  | 'other';

export interface Operation {
  kind: OperationKind;
  session?: string;
  /**
   * The path from `routeOf`, without `/api` and `/experimental`. It is empty for a path outside
   * `/api`.
   */
  route: string;
  /** The route's second segment, with its case preserved. It is usually the ID of a resource. */
  id?: string;
}

/**
 * Words that appear in the position of a session ID but are not one. For example, a form that
 * belongs to no session uses `global`.
 */
const NOT_SESSIONS = new Set(['active', 'stats', 'import', 'global']);

/** In these keys, `*` stands for the route's second segment. */
const kinds = new Map<string, OperationKind>([
  ['GET /skill', 'skills'],
  ['GET /model', 'models'],
  ['GET /command', 'commands'],
  ['GET /event', 'events'],
  ['GET /info', 'info'],
  ['GET /session', 'sessions'],
  ['POST /session', 'create'],
  ['GET /session/*', 'sessions'],
  ['POST /session/*/prompt', 'prompt'],
  ['POST /session/*/command', 'command'],
  ['POST /session/*/compact', 'compact'],
  ['POST /session/*/interrupt', 'interrupt'],
  ['POST /session/*/move', 'move'],
  ['POST /session/*/fork', 'sessions'],
  ['GET /session/*/event', 'private-stream'],
  ['GET /pty/*/connect', 'private-stream'],
  ['POST /experimental/session/import', 'create'],
  ['GET /experimental/session/*/log', 'private-stream'],
  ['GET /experimental/persistent-pty/*/connect', 'private-stream'],
  ['POST /experimental/schedule', 'for-session'],
  ['POST /experimental/artifacts', 'for-session'],
  ['PATCH /experimental/artifacts/*', 'for-session'],
]);

export function asSessionId(id: string | null | undefined): string | undefined {
  return id && !NOT_SESSIONS.has(id.toLowerCase()) ? id : undefined;
}

/**
 * A session can only use a chat model, so a request for other types of model is not part of a turn.
 */
function listsChatModels(query: string): boolean {
  const types = new URLSearchParams(query).getAll('types');
  return types.length === 0 || types.includes('chat');
}

export function operationOf(method: string, path: string, query: string): Operation {
  const [root, ...below] = segmentsOf(path);
  if (root !== 'api') return { kind: 'other', route: '' };
  const prefix = below[0]?.toLowerCase() === 'experimental' ? '/experimental' : '';
  const segments = prefix ? below.slice(1) : below;
  const [route, id] = [routeOf(segments), segments[1]];
  const kind =
    kinds.get(`${method} ${prefix}${route}`) ??
    kinds.get(`${method} ${prefix}${route.replace(/^(\/[^/]+\/)[^/]+/, '$1*')}`) ??
    'other';
  const isFiltered = route === '/schedule' || route === '/artifacts';
  const named = isFiltered ? new URLSearchParams(query).get('sessionID') : undefined;
  const session = asSessionId(route.startsWith('/session/') ? id : named);
  const onlyLooksLikeKind =
    (kind === 'models' && !listsChatModels(query)) ||
    (route.startsWith('/session/') && !session && kind !== 'create');
  return { kind: onlyLooksLikeKind ? 'other' : kind, session, route, id };
}

/** Whether this is one of the labelled POSTs, which name a session but no directory. */
export function isSessionStep({ kind }: Operation): boolean {
  return kind === 'prompt' || kind === 'command' || kind === 'compact' || kind === 'interrupt';
}

export function isListRead({ kind }: Operation): boolean {
  return kind === 'skills' || kind === 'models' || kind === 'commands';
}

/** Whether the request's body must be read before the request can be recorded. */
export function readsRequest({ kind }: Operation): boolean {
  return ['prompt', 'command', 'move', 'create', 'for-session'].includes(kind);
}

/** Whether the reply's body holds facts, sessions or the server's version. */
export function readsReply(operation: Operation): boolean {
  return isListRead(operation) || describesSessions(operation) || operation.kind === 'info';
}

export function describesSessions({ kind }: Operation): boolean {
  return kind === 'sessions' || kind === 'create';
}
