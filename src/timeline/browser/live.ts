import type { Status } from '../../model/control.js';
import { limits } from '../../model/limits.js';
import type { CaptureLine } from '../../model/records.js';
import { call, read, Unauthorised } from './api.js';
import { Controls } from './controls.js';
import { byId, notify, setText } from './dom.js';
import { Store } from './store.js';
import { forgetToken, isWellFormed, TokenForm } from './token.js';
import type { View } from './view.js';

/**
 * The page loads this many of the latest records, and starts again when it would hold twice as
 * many.
 */
const WINDOW_RECORDS = limits.timelineRecords;
const MAX_LINE_LENGTH = 16_384;
const POLL_MS = 250;
const RETRY_MS = 1000;
const MENU_REFRESH_MS = 3000;
const REQUEST_TIMEOUT_MS = 10_000;

const withTimeout = (): RequestInit => ({ signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
const pause = (ms: number): Promise<void> => new Promise((wake) => setTimeout(wake, ms));

function parse(line: string): CaptureLine {
  const record = JSON.parse(line) as CaptureLine;
  if (line.length > MAX_LINE_LENGTH && 'body' in record)
    record.body = '(too long for this page; see the capture)';
  return record;
}

async function recordsAfter(after: number): Promise<CaptureLine[]> {
  const { body } = await call(`records?after=${after}`);
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  const records: CaptureLine[] = [];
  let partialLine = '';
  for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
    const lines = (partialLine + part.value).split('\n');
    partialLine = lines.pop() ?? '';
    for (const line of lines) records.push(parse(line));
  }
  return records;
}

const runOverText = (run: string | undefined): string =>
  `Run ${run} is over, and its lines are in its capture.`;

function refusalText(token: string | null): string {
  if (!token) return 'This proxy needs its control token.';
  const hint = ' A token has no spaces, curly quotes or other characters outside ASCII.';
  return `That token was refused.${isWellFormed(token) ? '' : hint}`;
}

/**
 * Keeps the page up to date with the proxy's current run. It polls, because a browser allows six
 * connections to a host across all tabs, and six tabs with a stream each would use them all.
 */
export class LiveFeed {
  private readonly controls = new Controls();
  /** The records on the page: those after line `from`, up to line `seq`. */
  private loaded: { store: Store; from: number; seq: number } | undefined;
  private menusDueAt = 0;
  private state: 'connected' | 'disconnected' | 'locked' = 'disconnected';
  private readonly tokenForm = new TokenForm();

  constructor(private readonly view: View) {}

  async follow(): Promise<never> {
    this.showStatus('Connecting', ['Connecting']);
    for (;;) {
      try {
        await this.poll();
        await pause(POLL_MS);
      } catch (error) {
        this.controls.clear();
        if (error instanceof Unauthorised) this.showLocked(error.token);
        else this.showDisconnected();
        // Poll even while locked, because the proxy may stop, or restart with no token.
        await Promise.race([pause(RETRY_MS), this.tokenForm.submitted()]);
      }
    }
  }

  private showLocked(refused: string | null): void {
    forgetToken(refused);
    // A poll with no token tells us nothing new, and must not replace the message on the page.
    if (this.state === 'locked' && !refused) return;
    this.state = 'locked';
    // A proxy keeps its token for as long as it lives, so the rows on the page are an earlier one's.
    const endedRun = this.loaded?.store.run;
    this.loaded = undefined;
    this.view.stores.length = 0;
    notify(endedRun && runOverText(endedRun));
    this.showStatus(
      endedRun ? 'The proxy has restarted, and needs its new control token.' : refusalText(refused),
      [
        'The timeline is locked',
        'Enter the value of FAULTLINE_TOKEN above, or the token that the proxy printed when it started.',
      ],
    );
    this.tokenForm.show();
  }

  private showDisconnected(): void {
    this.state = 'disconnected';
    const { loaded } = this;
    const shown = loaded
      ? ` This is run ${loaded.store.run} as it stood at line ${loaded.seq}.`
      : '';
    this.showStatus(`The proxy is not answering. Trying again.${shown}`, [
      'No proxy',
      'Start it with faultline serve, and this page will pick it up.',
    ]);
    byId('status').className = 'down';
  }

  private showStatus(status: string, whenEmpty: string[]): void {
    setText(byId('status'), status);
    byId('status').className = '';
    this.view.whenEmpty = whenEmpty;
    this.view.redraw();
  }

  private async poll(): Promise<void> {
    let status = await read<Status>('status', withTimeout());
    const { run, name, vocabulary, seq } = status;
    const old = this.loaded;
    const from = Math.max(0, seq - WINDOW_RECORDS);
    const loaded =
      old?.store.run === run && seq - old.from < 2 * WINDOW_RECORDS
        ? old
        : { store: new Store(`${name}.ndjson`, vocabulary, run), from, seq: from };
    const hasNewRecords = seq > loaded.seq;
    if (hasNewRecords) {
      const records = await recordsAfter(loaded.seq);
      // Records do not name their run, so check that no new run began while we fetched them.
      status = await read<Status>('status', withTimeout());
      if (status.run !== run) return;
      for (const record of records) loaded.store.add(record);
      loaded.seq = records.at(-1)?.seq ?? loaded.seq;
    }
    loaded.store.advanceTo(status.t);
    this.loaded = loaded;
    this.view.stores[0] = loaded.store;
    if (old && old.store.run !== run) {
      notify(`A new run began: ${run}. ${runOverText(old.store.run)}`);
      this.controls.clear();
    }
    if (loaded !== old || this.state !== 'connected') this.showConnected(status, loaded.from);
    else if (hasNewRecords) this.view.redraw();
    else this.view.grid.refresh();
    if (!old) this.view.followLink();
    if (performance.now() >= this.menusDueAt) {
      await this.controls.menus.refresh(withTimeout());
      this.menusDueAt = performance.now() + MENU_REFRESH_MS;
    }
    this.controls.show(status);
  }

  private showConnected({ name, run, proxy, upstream }: Status, from: number): void {
    this.state = 'connected';
    this.menusDueAt = 0;
    this.tokenForm.hide();
    const where = `${proxy ? `${proxy} ` : ''}in front of ${upstream}`;
    this.showStatus(
      `Live: ${name}.ndjson${from ? ` from line ${from + 1}` : ''}, run ${run}, ${where}`,
      [
        'No traffic yet',
        proxy
          ? `Point your client at ${proxy} in place of ${upstream}, and its requests appear here.`
          : 'Use your client, and its calls appear here.',
        'To inject a fault, arm a rule. To get a verdict, open an attempt with a scenario, use the client, and end the attempt.',
      ],
    );
  }
}
