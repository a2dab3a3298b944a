/**
 * Rewrites the recorded server's addresses in a reply, so that a client that follows them stays on
 * the replay.
 */
import { isIP } from 'node:net';
import { escapeRegExp } from '../model/text.js';
import { headerPairs, type RawHeaders } from '../wire/headers.js';
import { urlsIn } from '../wire/url-headers.js';

const ALLOWED_ORIGIN = 'access-control-allow-origin';
const ADDRESS = /^(?:https?:)?\/\/[^\s/?#]+(\S*)/i;

/** A server's host and port, with every loopback name written as `localhost`. */
function serverOf({ hostname, port }: URL): string {
  const isLocal =
    ['localhost', '[::1]', '0.0.0.0'].includes(hostname) ||
    (isIP(hostname) === 4 && hostname.startsWith('127.'));
  return `${isLocal ? 'localhost' : hostname}:${port}`;
}

function parse(address: string | undefined): URL | undefined {
  const base = 'http://unnamed.invalid';
  return address && URL.canParse(address, base) ? new URL(address, base) : undefined;
}

export interface Addresses {
  /** The upstream's URL, as recorded in the capture. */
  upstream: string | undefined;
  /**
   * The `Host` header of the recorded request, which is the address of the proxy that recorded it.
   */
  recordedHost: string | undefined;
  liveHost: string | undefined;
}

/**
 * Returns a function that rewrites URLs in any text. It takes only the exact origin of the recorded
 * server or proxy.
 */
export function originMover({
  upstream,
  recordedHost,
  liveHost,
}: Addresses): (text: string) => string {
  const server = upstream?.startsWith('http') ? parse(upstream) : undefined;
  const bases = [
    server && server.origin + server.pathname.replace(/\/+$/, ''),
    recordedHost && `http://${recordedHost}`,
  ].flatMap((base) =>
    // JSON may escape its slashes.
    base ? escapeRegExp(base.slice('http'.length)).replace(/\\?\//g, '\\\\?/') : [],
  );
  if (bases.length === 0 || !/^[\w.:[\]-]+$/.test(liveHost ?? '')) return (text) => text;
  const pattern = new RegExp(`(http|ws)(?:${bases.join('|')})(?![\\w@-]|[.:]\\w)`, 'g');
  return (text) => text.replace(pattern, `$1://${liveHost}`);
}

/**
 * Rewrites headers that point at the recorded server or proxy, so that they point at the replay.
 */
export function keepOnReplay(
  headers: RawHeaders,
  { upstream, recordedHost, liveHost }: Addresses,
  moveOrigins: (text: string) => string,
): RawHeaders {
  const move = (address: string, rest: string): string => {
    const [target, server] = [parse(address), parse(upstream)];
    const proxy = parse(recordedHost && `//${recordedHost}`);
    const isAt = (other: URL | undefined): boolean =>
      !!target && !!other && serverOf(target) === serverOf(other);
    if (!isAt(server) && !isAt(proxy)) return address;
    const prefix = isAt(server) ? (server?.pathname.replace(/\/+$/, '') ?? '') : '';
    const isBelow = rest.startsWith(prefix) && /^([/?#]|$)/.test(rest.slice(prefix.length));
    const path = isBelow ? rest.slice(prefix.length) : rest;
    return `${liveHost ? `http://${liveHost}` : ''}${path.startsWith('/') ? '' : '/'}${path}`;
  };
  return headerPairs(headers).flatMap(([name, value]) => {
    const known = name.toLowerCase();
    if (known === ALLOWED_ORIGIN) return [name, value];
    const urls = urlsIn.get(known);
    return [
      name,
      urls ? value.replace(urls, (url) => url.replace(ADDRESS, move)) : moveOrigins(value),
    ];
  });
}

/**
 * If the reply allowed the recorded page's origin, allow the live page's, which may be on another
 * port.
 */
export function withOriginMoved(
  headers: RawHeaders,
  recorded: string | undefined,
  live: string | undefined,
): RawHeaders {
  return headerPairs(headers).flatMap(([name, value]) => {
    const isAllowed = value === recorded && name.toLowerCase() === ALLOWED_ORIGIN;
    return [name, isAllowed ? (live ?? value) : value];
  });
}
