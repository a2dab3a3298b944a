import type { Endpoint } from '../../engine/endpoint.js';
import { splitTarget } from '../../wire/http.js';

/** An address that clients may ask the forward port for. */
export interface Route {
  url: URL;
  endpoint: Endpoint;
  /** True for the upstream's own address, and false for that of the proxy's port in front of it. */
  isRealAddress: boolean;
}

/** The host and port in the form that a CONNECT request has, such as `example.com:443`. */
export function authorityOf({ hostname, port, protocol }: URL): string {
  return `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
}

/** Reads a CONNECT request's target. Only the result's host and port have a meaning. */
export function parseAuthority(typed: string): URL | undefined {
  const url = `https://${typed}`;
  return /^[^/\\?#@]+:\d+$/.test(typed) && URL.canParse(url) ? new URL(url) : undefined;
}

const prefixOf = ({ url }: Route): string => url.pathname.replace(/\/*$/, '/');

/**
 * Finds the route for a request. If several upstreams share its origin, the one with the longest path
 * that contains the request's wins, or else the first.
 */
export function findRoute(routes: Route[], origin: URL, target: string): Route | undefined {
  const atOrigin = routes.filter(({ url }) => url.origin === origin.origin);
  const path = `${splitTarget(target).path}/`;
  const [closest] = atOrigin
    .filter((route) => path.startsWith(prefixOf(route)))
    .sort((left, right) => prefixOf(right).length - prefixOf(left).length);
  return closest ?? atOrigin[0];
}

/** Says why an origin is refused, and which flag would allow it. */
export function whyRefused(routes: Route[], origin: string): string {
  const advice =
    routes[0]?.endpoint.name === undefined
      ? `give --upstream NAME=${origin}, and give the other upstream a name too`
      : `add --upstream NAME=${origin}`;
  return `refused a request for ${origin}, which is not an upstream. To allow it, ${advice}`;
}
