import type { Hold, Status } from '../../model/control.js';
import type { CaptureLine } from '../../model/records.js';
import { byId, element, list } from './dom.js';
import { Store } from './store.js';

/** The page starts this far back, and starts over when it holds twice as many. */
const WINDOW_RECORDS = 200_000;
const LONGEST_LINE = 16_384;
const REFRESH_MS = 200;
const RETRY_MS = 1000;

class Unauthorised extends Error {}

/** From `#token=…` or the form. It is kept for this tab only, and never put in a URL. */
function token(): string | null {
  const [, given] = /^#token=(.+)/.exec(location.hash) ?? [];
  if (given) {
    sessionStorage.setItem('token', decodeURIComponent(given));
    history.replaceState(null, '', location.pathname);
  }
  return sessionStorage.getItem('token');
}

async function call(path: string, init: RequestInit = {}): Promise<Response> {
  const known = token();
  const reply = await fetch(path, {
    ...init,
    headers: known ? { authorization: `Bearer ${known}` } : {},
  });
  if (reply.status === 401) throw new Unauthorised();
  if (!reply.ok) throw new Error(`status ${reply.status}`);
  return reply;
}

const read = async <Reply>(path: string): Promise<Reply> =>
  (await (await call(path)).json()) as Reply;

function askForToken(): Promise<void> {
  const form = byId('unlock');
  const input = byId<HTMLInputElement>('token');
  byId('status').textContent = token()
    ? 'That token was refused.'
    : 'This proxy needs its control token.';
  form.hidden = false;
  input.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem('token', input.value.trim());
      form.hidden = true;
      resolve();
    };
  });
}

function holdItem({ exchange, label, event, rule, line }: Hold): (Node | string)[] {
  const release = element('button', '', 'Release');
  release.onclick = () =>
    void call('holds/release', { method: 'POST', body: JSON.stringify({ exchange, rule }) });
  return [`${event ?? label ?? `exchange ${exchange}`} by ${rule} (L${line}) `, release];
}

let shownPanels = '';

async function refreshPanels(): Promise<void> {
  const [{ armed }, { holds }] = await Promise.all([
    read<Status>('status'),
    read<{ holds: Hold[] }>('holds'),
  ]);
  // Drawing the same panels again would take the focus off a button.
  if (shownPanels === JSON.stringify([armed, holds])) return;
  shownPanels = JSON.stringify([armed, holds]);
  const rules = armed.map(({ rule, attempt, fired }) => [
    `${rule} (${attempt ?? 'all traffic'}), fired ${fired}`,
  ]);
  const overview = byId('overview');
  overview.replaceChildren(
    ...list('Armed rules', rules, 'None.'),
    ...list('Open holds', holds.slice(0, 200).map(holdItem), 'None.'),
  );
  overview.parentElement?.prepend(overview);
}

function parse(line: string): CaptureLine {
  const record = JSON.parse(line) as CaptureLine;
  if (line.length > LONGEST_LINE && 'body' in record)
    record.body = '(too long for this page; see the capture)';
  return record;
}

async function followRun(stores: Store[], changed: () => void): Promise<void> {
  const { name, seq, upstream, vocabulary } = await read<Status>('status');
  const after = Math.max(0, seq - WINDOW_RECORDS);
  const store = new Store(`${name}.ndjson`, vocabulary);
  stores.splice(0, stores.length, store);
  byId('status').textContent =
    `Live: ${store.file}${after ? ` from line ${after + 1}` : ''}, in front of ${upstream}`;
  const { body } = await call(`records?follow=1&after=${after}`);
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let carried = '';
  while (reader && store.count < 2 * WINDOW_RECORDS) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = (carried + value).split('\n');
    carried = lines.pop() ?? '';
    for (const line of lines) store.add(parse(line));
    changed();
  }
  await reader?.cancel();
}

/** Follows this run, and each one after it. */
export async function followLive(stores: Store[], redraw: () => void): Promise<never> {
  let isDue = false;
  const changed = (): void => {
    if (isDue) return;
    isDue = true;
    setTimeout(() => {
      isDue = false;
      redraw();
      refreshPanels().catch(() => undefined);
    }, REFRESH_MS);
  };
  for (;;) {
    try {
      await followRun(stores, changed);
    } catch (error) {
      byId('status').textContent = 'The proxy is not answering. Trying again.';
      await (error instanceof Unauthorised
        ? askForToken()
        : new Promise((wake) => setTimeout(wake, RETRY_MS)));
    }
  }
}
