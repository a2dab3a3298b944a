// The control token, and the form that asks for it.
import { byId } from './dom.js';

const STORAGE_KEY = 'token';

/** A token is printable ASCII. `fetch` throws if a header holds certain other characters. */
export function isWellFormed(token: string): boolean {
  return /^[!-~]+$/.test(token);
}

/** The token from `#token=…` or the form. It is kept for this tab only, and never in the address. */
export function currentToken(): string | null {
  const [, given] = /^#token=(.+)/.exec(location.hash) ?? [];
  if (given) {
    // URLSearchParams accepts a stray %, on which decodeURIComponent would throw.
    const query = new URLSearchParams(`token=${given.replace(/[+&]/g, encodeURIComponent)}`);
    sessionStorage.setItem(STORAGE_KEY, query.get('token') ?? '');
    history.replaceState(null, '', location.pathname);
  }
  return sessionStorage.getItem(STORAGE_KEY);
}

/** Leaves the stored token alone if the user has entered another since `refused` was sent. */
export function forgetToken(refused: string | null): void {
  if (currentToken() === refused) sessionStorage.removeItem(STORAGE_KEY);
}

export class TokenForm {
  private readonly form = byId('unlock');
  private readonly input = byId<HTMLInputElement>('token');
  private onSubmit: (() => void) | undefined;

  constructor() {
    this.form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(STORAGE_KEY, this.input.value.trim());
      this.input.value = '';
      this.onSubmit?.();
    };
  }

  show(): void {
    if (!this.form.hidden) return;
    this.form.hidden = false;
    this.input.focus();
  }

  hide(): void {
    this.form.hidden = true;
    this.input.value = '';
  }

  submitted(): Promise<void> {
    return new Promise((resolve) => (this.onSubmit = resolve));
  }
}
