// Calls to the control API, and the token that they need.
import { digText } from '../../model/json.js';
import { byId } from './dom.js';

export class Unauthorised extends Error {}

/** A token is printable ASCII. `fetch` throws if a header holds certain other characters. */
const TOKEN = /^[!-~]+$/;

/**
 * The token from `#token=…` or the form. It is kept for this tab only, and removed from the
 * address.
 */
function token(): string | null {
  const [, given] = /^#token=(.+)/.exec(location.hash) ?? [];
  if (given) {
    // URLSearchParams accepts a stray %, on which decodeURIComponent would throw.
    const query = new URLSearchParams(`token=${given.replace(/[+&]/g, encodeURIComponent)}`);
    sessionStorage.setItem('token', query.get('token') ?? '');
    history.replaceState(null, '', location.pathname);
  }
  return sessionStorage.getItem('token');
}

export async function call(path: string, init: RequestInit = {}): Promise<Response> {
  const known = token();
  const reply = await fetch(path, {
    ...init,
    headers: known && TOKEN.test(known) ? { authorization: `Bearer ${known}` } : {},
  });
  if (reply.status === 401) throw new Unauthorised('the control token was refused');
  if (!reply.ok) throw new Error(digText(await reply.json(), 'message'));
  return reply;
}

export async function read<Reply>(path: string, init?: RequestInit): Promise<Reply> {
  return (await (await call(path, init)).json()) as Reply;
}

/** Forgets the refused token, and returns a message for the user. */
export function dropToken(): string {
  const refused = token();
  sessionStorage.removeItem('token');
  if (!refused) return 'This proxy needs its control token.';
  const hint = ' A token has no spaces, curly quotes or other characters outside ASCII.';
  return `That token was refused.${TOKEN.test(refused) ? '' : hint}`;
}

export function askForToken(): Promise<void> {
  const form = byId('unlock');
  const input = byId<HTMLInputElement>('token');
  form.hidden = false;
  input.focus();
  return new Promise((resolve) => {
    const done = (): void => {
      window.removeEventListener('hashchange', done);
      input.value = '';
      form.hidden = true;
      resolve();
    };
    window.addEventListener('hashchange', done);
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem('token', input.value.trim());
      done();
    };
  });
}
