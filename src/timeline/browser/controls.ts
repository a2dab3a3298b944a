import type { Status } from '../../model/control.js';
import type { RecordedScenario } from '../../model/scenario.js';
import { read } from './api.js';
import { byId, notify, setChildren } from './dom.js';
import { ActionList, type Item } from './action-list.js';

const MAX_HOLDS = 200;

const select = (id: string): HTMLSelectElement => byId(id);

function setOptions(id: string, values: string[], blank?: string): void {
  const menu = select(id);
  const { value } = menu;
  const first = blank === undefined ? [] : [new Option(blank, '')];
  setChildren(menu, [...first, ...values.map((each) => new Option(each, each))]);
  if (values.includes(value) && menu.value !== value) menu.value = value;
}

/** Returns whether the call succeeded. Errors and warnings from the API are shown in the banner. */
async function post(path: string, body: object = {}): Promise<boolean> {
  try {
    const init = { method: 'POST', body: JSON.stringify(body) };
    const { warnings = [] } = await read<{ warnings?: string[] }>(path, init);
    if (warnings.length > 0) notify(warnings.join(' '));
    return true;
  } catch (error) {
    notify(`That did not work: ${(error as Error).message}`);
    return false;
  }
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
  private scenarios: RecordedScenario[] = [];

  constructor() {
    byId('arm').onsubmit = (event) => {
      event.preventDefault();
      notify();
      void post(`${rulePath(select('arm-rule').value, select('arm-scope').value)}/arm`);
    };
    byId('begin').onsubmit = (event) => {
      event.preventDefault();
      notify();
      const [scenario, side, directory] = ['scenario', 'side', 'directory'].map(
        (name) => byId<HTMLInputElement>(`begin-${name}`).value.trim() || undefined,
      );
      void post('attempts', { scenario, side, directory });
    };
    select('begin-scenario').onchange = () => this.updateSides();
  }

  show(status: Status): void {
    this.panel.hidden = false;
    const isInUse = this.panel.matches(':hover, :has(.actions :focus-visible)');
    for (const { list, itemsOf } of this.lists) list.show(itemsOf(status), !isInUse);
    setOptions(
      'arm-scope',
      status.attempts.map(({ id }) => id),
      'all traffic',
    );
  }

  /**
   * Hides the controls and empties their lists, for when the proxy is gone or a new run has begun.
   */
  clear(): void {
    this.panel.hidden = true;
    for (const { list } of this.lists) list.show([], true);
  }

  async refreshMenus(init: RequestInit): Promise<void> {
    const { rules } = await read<{ rules: { id: string }[] }>('rules', init);
    ({ scenarios: this.scenarios } = await read<{ scenarios: RecordedScenario[] }>(
      'scenarios',
      init,
    ));
    setOptions(
      'arm-rule',
      rules.map(({ id }) => id),
      rules.length > 0 ? undefined : 'none is loaded',
    );
    setOptions(
      'begin-scenario',
      this.scenarios.map(({ id }) => id),
      'none',
    );
    this.updateSides();
  }

  private updateSides(): void {
    const { expect = {} } =
      this.scenarios.find(({ id }) => id === select('begin-scenario').value) ?? {};
    const sides = Object.keys(expect);
    setOptions('begin-side', sides, sides.length > 0 ? undefined : 'none');
  }
}
