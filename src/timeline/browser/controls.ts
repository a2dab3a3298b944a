import type { Status } from '../../model/control.js';
import { read } from './api.js';
import { byId, notify } from './dom.js';
import { ActionList, type Item } from './action-list.js';
import { Menus } from './menus.js';

const MAX_HOLDS = 200;

const FAILED = 'That did not work: ';

const valueOf = (id: string): string | undefined =>
  byId<HTMLInputElement>(id).value.trim() || undefined;

function clearFailure(): void {
  if (byId('notice-text').textContent.startsWith(FAILED)) notify();
}

/** Returns whether the call succeeded. Errors and warnings from the API are shown in the banner. */
async function post(path: string, body: object = {}): Promise<boolean> {
  clearFailure();
  try {
    const init = { method: 'POST', body: JSON.stringify(body) };
    const { warnings = [] } = await read<{ warnings?: string[] }>(path, init);
    if (warnings.length > 0) notify(warnings.join(' '));
    return true;
  } catch (error) {
    notify(FAILED + (error as Error).message);
    return false;
  }
}

/** Ignores a form's submissions while its last one is still on its way. */
function onSubmit(id: string, send: () => Promise<boolean>): void {
  let isSending = false;
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    if (isSending) return;
    isSending = true;
    notify();
    void send().then(() => (isSending = false));
  };
}

/** The second click of a double click would repeat the action, or hit a button that has moved. */
function ignoreRepeatedClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
  event.preventDefault();
  event.stopPropagation();
}

const attemptPath = (id: string): string => `attempts/${encodeURIComponent(id)}`;
const rulePath = (rule: string, attempt: string | undefined): string =>
  `${attempt ? `${attemptPath(attempt)}/` : ''}rules/${encodeURIComponent(rule)}`;

function holdItems({ holds }: Status): Item[] {
  const items = holds.slice(0, MAX_HOLDS).map((hold): Item => {
    const { exchange, label, event, rule, line, action, releasable } = hold;
    const key = String(line);
    const text = `${event ?? label ?? `exchange ${exchange}`} by ${rule} (L${line})`;
    if (!releasable) return { key, text: `${text}: ${action}, which no release ends` };
    const act = (): Promise<boolean> => post('holds/release', { exchange, rule, line });
    return { key, text, action: { name: 'Release', act } };
  });
  const more = holds.length - items.length;
  return more > 0 ? [...items, { key: 'more', text: `And ${more} more.` }] : items;
}

function armedItems({ armed }: Status): Item[] {
  return armed.map(({ rule, attempt, fired }) => ({
    key: rulePath(rule, attempt),
    text: `${rule} (${attempt ?? 'all traffic'}), fired ${fired}`,
    action: { name: 'Disarm', act: () => post(`${rulePath(rule, attempt)}/disarm`) },
  }));
}

function attemptItems({ attempts }: Status): Item[] {
  return attempts.map(({ id, directory }) => ({
    key: id,
    text: directory ? `${id} in ${directory}` : id,
    action: { name: 'End', act: () => post(`${attemptPath(id)}/end`) },
  }));
}

/** The live page's holds, rules and attempts, and its forms. */
export class Controls {
  private readonly panel = byId('controls');
  private readonly lists = [
    { list: new ActionList(byId('holds')), itemsOf: holdItems },
    { list: new ActionList(byId('armed')), itemsOf: armedItems },
    { list: new ActionList(byId('attempts')), itemsOf: attemptItems },
  ];
  readonly menus = new Menus();

  constructor() {
    this.panel.addEventListener('click', ignoreRepeatedClick, { capture: true });
    onSubmit('arm', () => post(`${rulePath(valueOf('arm-rule') ?? '', valueOf('arm-scope'))}/arm`));
    onSubmit('begin', () =>
      post('attempts', {
        scenario: valueOf('begin-scenario'),
        side: valueOf('begin-side'),
        directory: valueOf('begin-directory'),
      }),
    );
  }

  show(status: Status): void {
    this.panel.hidden = false;
    const isInUse = this.panel.matches(':hover, :has(.actions :focus-visible)');
    for (const { list, itemsOf } of this.lists) {
      const hasFinished = list.show(itemsOf(status), !isInUse);
      // What has just finished, such as an overlapping attempt, may be why the last call failed.
      if (hasFinished) clearFailure();
    }
    this.menus.showAttempts(status);
  }

  /**
   * Hides the controls and empties their lists, for when the proxy is gone or a new run has begun.
   */
  clear(): void {
    this.panel.hidden = true;
    for (const { list } of this.lists) list.show([], true);
  }
}
