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
  | 'other';

export interface Endpoint {
  kind: EndpointKind;
  session?: string;
}

const OTHER: Endpoint = { kind: 'other' };
const SESSION_PATH = /^\/api\/session\/([^/]+)(?:\/(.*))?$/;

const reads = new Map<string, Endpoint>([
  ['/api/skill', { kind: 'skills' }],
  ['/api/model', { kind: 'models' }],
  ['/api/command', { kind: 'commands' }],
  ['/api/event', { kind: 'events' }],
  ['/api/info', { kind: 'info' }],
]);

const sessionPosts = new Map<string | undefined, EndpointKind>([
  ['prompt', 'prompt'],
  ['command', 'command'],
  ['compact', 'compact'],
  ['interrupt', 'interrupt'],
  ['move', 'move'],
  ['fork', 'sessions'],
]);

export function endpointOf(method: string, path: string): Endpoint {
  if (!path.startsWith('/api/')) return OTHER;
  if (path === '/api/session') return { kind: 'sessions' };
  const [, session, rest] = SESSION_PATH.exec(path) ?? [];
  if (session === undefined) return (method === 'GET' && reads.get(path)) || OTHER;
  if (method === 'GET' && rest === undefined) return { kind: 'sessions', session };
  return { kind: (method === 'POST' && sessionPosts.get(rest)) || 'other', session };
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
  return kind === 'prompt' || kind === 'command' || kind === 'move';
}

/** Whether the reply's body holds facts, sessions or the server's version. */
export function readsReply(endpoint: Endpoint): boolean {
  return isListRead(endpoint) || endpoint.kind === 'sessions' || endpoint.kind === 'info';
}
