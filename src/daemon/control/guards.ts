import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { FaultlineError } from '../../model/errors.js';

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

/**
 * Keeps web pages out. The Origin header gives away another site, and the Host header gives away DNS
 * rebinding.
 */
export function refuseForeigners(
  { host = '', origin }: IncomingHttpHeaders,
  token: string | undefined,
): void {
  if (
    origin !== undefined &&
    origin.toLowerCase().replace(/^https?:\/\//, '') !== host.toLowerCase()
  ) {
    throw new FaultlineError('forbidden', 'a foreign Origin may not use the control API');
  }
  if (token === undefined && !isLoopback(host.replace(/:\d+$/, ''))) {
    const advice = 'use a loopback address, or set FAULTLINE_TOKEN';
    throw new FaultlineError('forbidden', `a foreign Host may not use the control API; ${advice}`);
  }
}

export function isAuthorised(
  { authorization = '' }: IncomingHttpHeaders,
  token: string | undefined,
): boolean {
  if (token === undefined) return true;
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  const [, given = ''] = /^bearer +(.*)$/i.exec(authorization) ?? [];
  return timingSafeEqual(digest(given), digest(token));
}
