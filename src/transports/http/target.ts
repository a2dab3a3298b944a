/**
 * A client that takes this port for a forward proxy sends whole URLs, as in `GET http://host/a`, and asks
 * for tunnels with CONNECT.
 */
import type { Socket } from 'node:net';
import type { Endpoint } from '../../engine/endpoint.js';
import type { ClientSide } from './client-side.js';

const ABSOLUTE_FORM = /^(https?:\/\/[^/?#\\]*)(.*)$/i;
const USE_FORWARD = 'For a client that uses HTTP_PROXY or HTTPS_PROXY, use --forward.';

export const CONNECT_WARNING = `reset a CONNECT request, because this port opens no tunnels. ${USE_FORWARD}`;

/** Splits a whole URL into its origin and the target that a client would send to that origin. */
export function parseAbsoluteForm(typed: string): { origin: URL; target: string } | undefined {
  const [, origin, rest = ''] = ABSOLUTE_FORM.exec(typed) ?? [];
  if (origin === undefined || !URL.canParse(origin)) return undefined;
  return { origin: new URL(origin), target: rest.startsWith('/') ? rest : `/${rest}` };
}

function namesThisPort({ hostname, port }: URL, { localAddress, localPort }: Socket): boolean {
  const names = ['localhost', localAddress, `[${localAddress}]`];
  return Number(port || 80) === localPort && names.includes(hostname);
}

/** The target without the upstream's path prefix, which is added again as it is forwarded. */
function withinUpstream({ upstream }: Endpoint, origin: URL, target: string): string | undefined {
  const url = upstream.isReplay ? undefined : new URL(upstream.name);
  if (url?.origin !== origin.origin) return undefined;
  const prefix = url.pathname.replace(/\/+$/, '');
  return target.startsWith(`${prefix}/`) ? target.slice(prefix.length) : undefined;
}

/**
 * Makes a function that gives a request's target as rules must see it. A whole URL for the upstream or
 * for this port becomes a path. Any other is left as it is, with a warning.
 */
export function targetResolver(
  endpoint: Endpoint,
  warn: (message: string) => void,
): (client: ClientSide, typed: string) => string {
  let lastWarned: string | undefined;
  return (client, typed) => {
    const absolute = parseAbsoluteForm(typed);
    if (!absolute) return typed;
    const { origin, target } = absolute;
    const own = namesThisPort(origin, client.socket)
      ? target
      : withinUpstream(endpoint, origin, target);
    if (own !== undefined) {
      client.adapted('target');
      return own;
    }
    if (origin.origin !== lastWarned)
      warn(
        `a request names a URL at ${origin.origin} that is not the upstream's. It goes to the upstream anyway, and path rules do not match it. ${USE_FORWARD}`,
      );
    lastWarned = origin.origin;
    return typed;
  };
}
