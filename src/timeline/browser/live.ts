import type { Status } from '../../model/control.js';
import { limits } from '../../model/limits.js';
import type { CaptureLine } from '../../model/records.js';
import { askForToken, call, dropToken, read, Unauthorised } from './api.js';
import { Controls } from './controls.js';
import { byId, notify, setText } from './dom.js';
import { Store } from './store.js';
import type { View } from './view.js';

/** The page starts this far back, and starts over when it would hold twice as many. */
const WINDOW_RECORDS = limits.timelineRecords;
const LONGEST_LINE = 16_384;
const POLL_MS = 250;
const RETRY_MS = 1000;
const CHOICES_MS = 3000;
const PATIENCE_MS = 10_000;

const promptly = (): RequestInit => ({ signal: AbortSignal.timeout(PATIENCE_MS) });
const pause = (ms: number): Promise<void> => new Promise((wake) => setTimeout(wake, ms));

function parse(line: string): CaptureLine {
  const record = JSON.parse(line) as CaptureLine;
  if (line.length > LONGEST_LINE && 'body' in record)
    record.body = '(too long for this page; see the capture)';
  return record;
}

async function recordsAfter(after: number): Promise<CaptureLine[]> {
  const { body } = await call(`records?after=${after}`);
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  const records: CaptureLine[] = [];
  let carried = '';
  for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
    const lines = (carried + part.value).split('\n');
    carried = lines.pop() ?? '';
    for (const line of lines) records.push(parse(line));
  }
  return records;
}

/**
 * Follows this run, and each one after it. It polls, because a browser has six connections to a
 * host for all its tabs, and a stream for each would leave none.
 */
export class Live {
  private readonly controls = new Controls();
  /** The store holds the lines past `from`, up to `seq`. */
  private held: { store: Store; from: number; seq: number } | undefined;
  private choicesDue = 0;
  private isConnected = false;

  constructor(private readonly view: View) {}

  async follow(): Promise<never> {
    this.say('Connecting', ['Connecting']);
    for (;;) {
      try {
        await this.poll();
        await pause(POLL_MS);
      } catch (error) {
        this.isConnected = false;
        this.controls.clear();
        await (error instanceof Unauthorised ? this.locked() : this.unanswered());
      }
    }
  }

  private locked(): Promise<void> {
    this.say(dropToken(), [
      'The timeline is locked',
      'Enter the value of FAULTLINE_TOKEN above, or the token that the proxy printed when it started.',
    ]);
    return askForToken();
  }

  private unanswered(): Promise<void> {
    const { held } = this;
    const shown = held ? ` This is run ${held.store.run} as it stood at line ${held.seq}.` : '';
    this.say(`The proxy is not answering. Trying again.${shown}`, [
      'No proxy',
      'Start it with faultline serve, and this page will pick it up.',
    ]);
    byId('status').className = 'down';
    return pause(RETRY_MS);
  }

  private say(status: string, whenEmpty: string[]): void {
    setText(byId('status'), status);
    byId('status').className = '';
    this.view.whenEmpty = whenEmpty;
    this.view.redraw();
  }

  private async poll(): Promise<void> {
    let status = await read<Status>('status', promptly());
    const { run, name, vocabulary, seq } = status;
    const old = this.held;
    const from = Math.max(0, seq - WINDOW_RECORDS);
    const held =
      old?.store.run === run && seq - old.from < 2 * WINDOW_RECORDS
        ? old
        : { store: new Store(`${name}.ndjson`, vocabulary, run), from, seq: from };
    const hasNews = seq > held.seq;
    if (hasNews) {
      const records = await recordsAfter(held.seq);
      // Lines do not name their run. They are this one's if it is still going afterwards.
      status = await read<Status>('status', promptly());
      if (status.run !== run) return;
      for (const record of records) held.store.add(record);
      held.seq = records.at(-1)?.seq ?? held.seq;
    }
    held.store.advanceTo(status.t);
    this.held = held;
    this.view.stores[0] = held.store;
    if (old && old.store.run !== run) {
      notify(
        `A new run began: ${run}. Run ${old.store.run} is over, and its lines are in its capture.`,
      );
      this.controls.clear();
    }
    if (held !== old || !this.isConnected) this.announce(status, held.from);
    else if (hasNews) this.view.redraw();
    else this.view.grid.refresh();
    if (!old) this.view.followLink();
    this.controls.show(status);
    if (performance.now() < this.choicesDue) return;
    await this.controls.readChoices(promptly());
    this.choicesDue = performance.now() + CHOICES_MS;
  }

  private announce({ name, run, proxy, upstream }: Status, from: number): void {
    [this.isConnected, this.choicesDue] = [true, 0];
    const where = `${proxy ? `${proxy} ` : ''}in front of ${upstream}`;
    this.say(`Live: ${name}.ndjson${from ? ` from line ${from + 1}` : ''}, run ${run}, ${where}`, [
      'No traffic yet',
      proxy
        ? `Point your client at ${proxy} in place of ${upstream}, and its requests appear here.`
        : 'Use your client, and its calls appear here.',
      'To inject a fault, arm a rule. To get a verdict, open an attempt with a scenario, use the client, and end the attempt.',
    ]);
  }
}
