import type { JsonObject } from '../../../model/json.js';

interface FailedRequest {
  /** The path from `routeOf`, without `/api` and `/experimental`. */
  route: string;
  /** The ID of the resource, which is the route's second segment. */
  id: string;
  directory: string;
}

/** The errors that only certain routes return. The first entry that matches is used. */
function routeSpecificErrors({ id }: FailedRequest): [status: number, RegExp, JsonObject][] {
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

const DEFAULT_TAGS: Record<number, string> = {
  400: 'InvalidRequestError',
  401: 'UnauthorizedError',
  403: 'ForbiddenError',
  409: 'ConflictError',
  503: 'ServiceUnavailableError',
};

/**
 * Builds the error body that the OpenAPI document of 2.x declares for this request and status. If
 * it declares none, this is the usual body for the status.
 */
export function errorBody(request: FailedRequest, status: number, message: string): JsonObject {
  const { route, directory } = request;
  const [, , specific] =
    routeSpecificErrors(request).find(
      ([each, pattern]) => each === status && pattern.test(route),
    ) ?? [];
  if (specific) return { ...specific, message };
  if (status === 404) return { _tag: 'LocationNotFoundError', location: { directory }, message };
  return { _tag: DEFAULT_TAGS[status] ?? 'UnknownError', message };
}
