// The request gets an error in place of its reply, and never reaches the upstream.
import { manyTimes, type PlanContext, type StepFault } from './fault.js';

const GATEWAY_PAGE =
  '<!DOCTYPE html>\n<html><head><title>502 Bad Gateway</title></head><body><h1>502 Bad Gateway</h1></body></html>\n';
const JSON_RPC_INTERNAL_ERROR = -32603;
const LONGEST_RETRY_AFTER_SECONDS = 4;

/**
 * A client's own first backoff is often 1 or 2 s, which would satisfy a shorter Retry-After by luck.
 * A client that does wait must still be able to finish within the patience.
 */
export function retryAfterSeconds({ patienceMs }: Pick<PlanContext, 'patienceMs'>): number {
  return Math.max(1, Math.min(LONGEST_RETRY_AFTER_SECONDS, Math.floor(patienceMs / 2000)));
}

export const error: StepFault = {
  on: 'step',
  name: 'error',
  category: 'error-reply',
  describe: (request) => `${request} gets an error`,
  rule: () => ({ action: 'fail', status: 500 }),
  priority: () => 25,
  onEveryRpcCall: true,
  alsoOnLaterRequests: true,
  provokesRetry: true,
};

export const errors: StepFault = {
  on: 'step',
  name: 'errors',
  category: 'error-reply',
  describe: (request) => `${request} keeps getting errors`,
  rule: (site) => ({ action: 'fail', status: 503, times: manyTimes(site) }),
  priority: () => 40,
  alsoOnLaterRequests: true,
};

export const rateLimit: StepFault = {
  on: 'step',
  name: 'rate-limit',
  category: 'error-reply',
  describe: (request) => `${request} gets a 429 with Retry-After`,
  appliesTo: ({ target }) => !target.isStdio,
  rule: (site) => ({
    action: 'fail',
    status: 429,
    headers: { 'retry-after': String(retryAfterSeconds(site)) },
  }),
  priority: () => 28,
};

export const gatewayError: StepFault = {
  on: 'step',
  name: 'gateway-error',
  category: 'error-reply',
  describe: (request) => `${request} gets a gateway's HTML error page`,
  appliesTo: ({ target }) => !target.isStdio,
  rule: () => ({
    action: 'fail',
    status: 502,
    headers: { 'content-type': 'text/html' },
    body: GATEWAY_PAGE,
  }),
  priority: () => 30,
};

/** A client that retries may read an error's body only after its last try. */
export const gatewayErrors: StepFault = {
  ...gatewayError,
  name: 'gateway-errors',
  describe: (request) => `${request} keeps getting a gateway's HTML error page`,
  rule: (site) => ({ ...gatewayError.rule(site), times: manyTimes(site) }),
  priority: () => 45,
  repeats: gatewayError,
};

export const rpcError: StepFault = {
  on: 'step',
  name: 'rpc-error',
  category: 'error-reply',
  describe: (request) => `${request} gets a JSON-RPC error`,
  // On stdio, `error` is already this.
  appliesTo: ({ target }) => target.isRpc && !target.isStdio && !target.isUpkeep,
  rule: () => ({ action: 'fail', code: JSON_RPC_INTERNAL_ERROR }),
  priority: () => 24,
  onEveryRpcCall: true,
};
