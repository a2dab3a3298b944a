export type RouteKind =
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
  | 'other';

export interface Route {
  kind: RouteKind;
  session?: string;
}

const OTHER: Route = { kind: 'other' };
const SESSION_PATH = /^\/api\/session\/([^/]+)(?:\/(.*))?$/;

const reads = new Map<string, Route>([
  ['/api/skill', { kind: 'skills' }],
  ['/api/model', { kind: 'models' }],
  ['/api/command', { kind: 'commands' }],
  ['/api/event', { kind: 'events' }],
  ['/api/info', { kind: 'info' }],
]);

const sessionPosts = new Map<string | undefined, RouteKind>([
  ['prompt', 'prompt'],
  ['command', 'command'],
  ['compact', 'compact'],
  ['interrupt', 'interrupt'],
  ['move', 'move'],
  ['fork', 'sessions'],
]);

export function routeOf(method: string, path: string): Route {
  if (!path.startsWith('/api/')) return OTHER;
  if (path === '/api/session') return { kind: 'sessions' };
  const [, session, rest] = SESSION_PATH.exec(path) ?? [];
  if (session === undefined) return (method === 'GET' && reads.get(path)) || OTHER;
  if (method === 'GET' && rest === undefined) return { kind: 'sessions', session };
  return { kind: (method === 'POST' && sessionPosts.get(rest)) || 'other', session };
}

/** A labelled post: it names a session, and no directory. */
export function isSessionStep({ kind }: Route): boolean {
  return kind === 'prompt' || kind === 'command' || kind === 'compact' || kind === 'interrupt';
}

export function isListRead({ kind }: Route): boolean {
  return kind === 'skills' || kind === 'models' || kind === 'commands';
}

/** Whether the request's body must be read before the request can be recorded. */
export function readsRequest({ kind }: Route): boolean {
  return kind === 'prompt' || kind === 'command' || kind === 'move';
}

/** Whether the reply's body holds facts, sessions or the server's version. */
export function readsReply(route: Route): boolean {
  return isListRead(route) || route.kind === 'sessions' || route.kind === 'info';
}
