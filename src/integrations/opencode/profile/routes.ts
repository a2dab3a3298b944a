import { routeOf, segmentsOf } from './path.js';

export type EndpointKind =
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
  /** It makes a session, at a place that only its body names. */
  | 'create'
  /** Its body names the session that it acts for. */
  | 'for-session'
  /** A terminal, or a session's log: what it carries is not news from the server. */
  | 'own-stream'
  | 'other';

export interface Endpoint {
  kind: EndpointKind;
  session?: string;
  /** From `routeOf`, less `/api` and `/experimental`. Empty outside `/api`. */
  route: string;
  /** The route's second segment, in its own case. */
  id?: string;
}

/** What stands where a session's ID would, and is none. A form of no session is `global`. */
const NOT_SESSIONS = new Set(['active', 'stats', 'import', 'global']);

/** `*` is the route's second segment. */
const kinds = new Map<string, EndpointKind>([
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
  ['GET /pty/*/connect', 'own-stream'],
  ['POST /experimental/session/import', 'create'],
  ['GET /experimental/session/*/log', 'own-stream'],
  ['GET /experimental/persistent-pty/*/connect', 'own-stream'],
  ['POST /experimental/schedule', 'for-session'],
  ['POST /experimental/artifacts', 'for-session'],
  ['PATCH /experimental/artifacts/*', 'for-session'],
]);

export function realSession(id: string | null | undefined): string | undefined {
  return id && !NOT_SESSIONS.has(id.toLowerCase()) ? id : undefined;
}

/** Only chat models can be a session's, so a list of other types is no model read of a turn. */
function listsChatModels(query: string): boolean {
  const types = new URLSearchParams(query).getAll('types');
  return types.length === 0 || types.includes('chat');
}

export function endpointOf(method: string, path: string, query: string): Endpoint {
  const [root, ...below] = segmentsOf(path);
  if (root !== 'api') return { kind: 'other', route: '' };
  const tier = below[0]?.toLowerCase() === 'experimental' ? '/experimental' : '';
  const segments = tier ? below.slice(1) : below;
  const [route, id] = [routeOf(segments), segments[1]];
  const kind =
    kinds.get(`${method} ${tier}${route}`) ??
    kinds.get(`${method} ${tier}${route.replace(/^(\/[^/]+\/)[^/]+/, '$1*')}`) ??
    'other';
  const isFiltered = route === '/schedule' || route === '/artifacts';
  const named = isFiltered ? new URLSearchParams(query).get('sessionID') : undefined;
  const session = realSession(route.startsWith('/session/') ? id : named);
  const isLookalike =
    (kind === 'models' && !listsChatModels(query)) ||
    (route.startsWith('/session/') && !session && kind !== 'create');
  return { kind: isLookalike ? 'other' : kind, session, route, id };
}

/** A labelled post: it names a session, and no directory. */
export function isSessionStep({ kind }: Endpoint): boolean {
  return kind === 'prompt' || kind === 'command' || kind === 'compact' || kind === 'interrupt';
}

export function isListRead({ kind }: Endpoint): boolean {
  return kind === 'skills' || kind === 'models' || kind === 'commands';
}

/** Whether the request's body must be read before the request can be recorded. */
export function readsRequest({ kind }: Endpoint): boolean {
  return ['prompt', 'command', 'move', 'create', 'for-session'].includes(kind);
}

/** Whether the reply's body holds facts, sessions or the server's version. */
export function readsReply(endpoint: Endpoint): boolean {
  return isListRead(endpoint) || describesSessions(endpoint) || endpoint.kind === 'info';
}

export function describesSessions({ kind }: Endpoint): boolean {
  return kind === 'sessions' || kind === 'create';
}
