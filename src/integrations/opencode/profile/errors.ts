import type { JsonObject } from '../../../model/json.js';

interface Failing {
  /** From `routeOf`, less `/api` and `/experimental`. */
  route: string;
  /** What the route's second segment names. */
  id: string;
  directory: string;
}

/** Where a status has a shape of its own. The first that matches the route is taken. */
function particular({ id }: Failing): [status: number, RegExp, JsonObject][] {
  const unknown = 'unknown';
  return [
    [404, /^\/session(\/|$)|^\/schedule$/, { _tag: 'SessionNotFoundError', sessionID: id }],
    [404, /^\/schedule\//, { _tag: 'ScheduleNotFoundError', scheduleID: id }],
    [404, /^\/(project\/|worktree)/, { _tag: 'ProjectNotFoundError', projectID: id }],
    [404, /^\/permission\/saved\//, { _tag: 'PermissionSavedNotFoundError', id: unknown }],
    [404, /^\/persistent-pty\//, { _tag: 'PtyNotFoundError', ptyID: id }],
    [404, /^\/media\//, { _tag: 'FileNotFoundError', path: id }],
    [409, /^\/session\/[^/]+\/revert/, { _tag: 'SessionBusyError', sessionID: id }],
    [409, /^\/session\/[^/]+\/form\//, { _tag: 'FormAlreadySettledError', id: unknown }],
    [
      413,
      /\/instructions\/entries\//,
      { _tag: 'InstructionEntryValueTooLargeError', actualBytes: 1, maxBytes: 0 },
    ],
    [
      422,
      /^\/generate/,
      { _tag: 'UnsupportedModelError', providerID: unknown, modelID: unknown, capability: unknown },
    ],
    [500, /^\/session\/[^/]+\/command$/, { _tag: 'CommandExecutionError', command: unknown }],
    [500, /^\/rpc\//, { _tag: 'RpcInternalError', type: 'rpc.internal' }],
    [501, /^\/persistent-pty\//, { _tag: 'PtyFeatureUnsupportedError', feature: unknown }],
    [501, /^\/vcs\/init$/, { _tag: 'VcsInitNotSupportedError', providerID: unknown }],
    [502, /^\/generate/, { _tag: 'ProviderRequestError', providerID: unknown, reason: 'provider' }],
  ];
}

const tags: Record<number, string> = {
  400: 'InvalidRequestError',
  401: 'UnauthorizedError',
  403: 'ForbiddenError',
  409: 'ConflictError',
  503: 'ServiceUnavailableError',
};

/** An error that 2.x's OpenAPI declares for this request and status, or else the status's usual one. */
export function errorBody(request: Failing, status: number, message: string): JsonObject {
  const { route, directory } = request;
  const [, , own] =
    particular(request).find(([each, pattern]) => each === status && pattern.test(route)) ?? [];
  if (own) return { ...own, message };
  if (status === 404) return { _tag: 'LocationNotFoundError', location: { directory }, message };
  return { _tag: tags[status] ?? 'UnknownError', message };
}
