import { button, element, setText } from './dom.js';

export interface Item {
  key: string;
  text: string;
  /** `act` resolves to false if the call was refused, which enables the button again. */
  action?: { name: string; act(): Promise<boolean> };
}

function drawItem({ action }: Item): HTMLElement {
  const row = element('li', '', element('span', ''));
  if (!action) return row;
  const control = button(action.name, () => {
    if (control.ariaDisabled === 'true' || row.classList.contains('over')) return;
    control.ariaDisabled = 'true';
    void action.act().then((isDone) => isDone || (control.ariaDisabled = 'false'));
  });
  row.append(control);
  return row;
}

/**
 * A list in which an item can have a button. A finished item stays in place while the user is at
 * the buttons, or the next one would move up under a second click.
 */
export class ActionList {
  private readonly rows = new Map<string, HTMLElement>();
  private readonly none = element('li', 'note', 'None.');

  constructor(private readonly list: HTMLElement) {}

  /** Returns whether any item has finished since the last call. */
  show(items: Item[], mayRemove: boolean): boolean {
    let hasFinished = false;
    const keys = new Set(items.map(({ key }) => key));
    for (const [key, row] of this.rows) {
      if (keys.has(key)) continue;
      this.rows.delete(key);
      hasFinished = true;
      row.className = 'over';
      const control = row.querySelector('button');
      if (control) Object.assign(control, { ariaDisabled: 'true', textContent: 'Done' });
    }
    if (mayRemove) for (const row of Array.from(this.list.querySelectorAll('.over'))) row.remove();
    for (const item of items) {
      const row = this.rows.get(item.key) ?? this.list.appendChild(drawItem(item));
      this.rows.set(item.key, row);
      setText(row.children[0] ?? row, item.text);
    }
    if (items.length > 0) this.none.remove();
    else if (!this.list.firstChild) this.list.append(this.none);
    return hasFinished;
  }
}
