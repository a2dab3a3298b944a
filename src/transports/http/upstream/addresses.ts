import { isIP } from 'node:net';
import { headerValue, type RawHeaders } from '../../../wire/headers.js';
import type { WireRequest } from '../../../wire/http.js';
import { urlsIn } from '../../../wire/url-headers.js';

/**
 * Replaces `from` with `to` at the start of `url`. Undefined unless `from` is a whole origin or whole
 * path segments.
 */
function moved(url: string, from: string, to: string): string | undefined {
  if (url.slice(0, from.length).toLowerCase() !== from.toLowerCase()) return undefined;
  const rest = url.slice(from.length);
  if (rest !== '' && !'/?#'.includes(rest.charAt(0))) return undefined;
  return to === '' && !rest.startsWith('/') ? `/${rest}` : to + rest;
}

/**
 * Translates between the proxy's address, which the client uses, and the upstream's.
 *
 * An http:// upstream at an IP address gets the client's own `Host`, so the links that it builds point
 * at the proxy. An upstream with a host name or TLS may insist on its own name. It gets that as `Host`,
 * and the headers that must agree with `Host`, such as `Origin`, are changed to match.
 *
 * A client of the forward port uses the upstream's own address, so nothing is translated for it.
 */
export class Addresses {
  readonly #prefix: string;
  readonly #needsOwnName: boolean;
  readonly #origin: string;
  readonly #host: string;

  constructor({ pathname, protocol, hostname, origin, host }: URL) {
    this.#prefix = pathname.replace(/\/+$/, '');
    this.#needsOwnName = protocol === 'https:' || !(isIP(hostname) || hostname.startsWith('['));
    this.#origin = origin;
    this.#host = host;
  }

  target({ target, sender }: WireRequest): string {
    return target.startsWith('/') && !sender.usesRealAddress ? this.#prefix + target : target;
  }

  /** Translates a request's headers, in place. */
  toUpstream(headers: RawHeaders, { sender }: WireRequest): void {
    if (!this.#needsOwnName || sender.usesRealAddress) return;
    const host = headerValue(headers, 'host');
    if (host === undefined) {
      headers.unshift('Host', this.#host);
      return sender.adapted('host');
    }
    for (let at = 0; at < headers.length; at += 2) {
      const name = (headers[at] as string).toLowerCase();
      const value = headers[at + 1] as string;
      let next: string | undefined;
      if (name === 'host') next = this.#host;
      else if (name === 'origin') next = moved(value, `http://${host}`, this.#origin);
      else if (name === 'referer' || name === 'destination')
        next = moved(value, `http://${host}`, this.#origin + this.#prefix);
      if (next === undefined || next === value) continue;
      headers[at + 1] = next;
      sender.adapted(name);
    }
  }

  /** Translates a reply's headers, in place, so that a client who follows them stays on the proxy. */
  toClient(headers: RawHeaders, { headers: asked, sender }: WireRequest): void {
    if (sender.usesRealAddress) return;
    for (let at = 0; at < headers.length; at += 2) {
      const name = (headers[at] as string).toLowerCase();
      const urls = urlsIn.get(name);
      if (!urls && name !== 'access-control-allow-origin') continue;
      const host = headerValue(asked, 'host');
      if (host === undefined) return;
      const value = headers[at + 1] as string;
      const own = `http://${host}`;
      let next: string | undefined;
      if (urls) next = value.replace(urls, (url) => this.#link(url, host) ?? url);
      else if (this.#needsOwnName && value === this.#origin && headerValue(asked, 'origin') === own)
        next = own;
      if (next === undefined || next === value) continue;
      headers[at + 1] = next;
      sender.adapted(name);
    }
  }

  #link(url: string, host: string): string | undefined {
    const prefix = this.#prefix;
    const own = `http://${host}`;
    return (
      moved(url, this.#origin + prefix, own) ??
      moved(url, `//${this.#host}${prefix}`, `//${host}`) ??
      (prefix ? (moved(url, own + prefix, own) ?? moved(url, prefix, '')) : undefined)
    );
  }
}
