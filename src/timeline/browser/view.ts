import { button, byId, element, notify, setChildren, setText } from './dom.js';
import { applyFilter, parseFilter } from './filter.js';
import { Grid } from './grid.js';
import { linkedRow } from './link.js';
import type { ReportTable } from './report-data.js';
import { layOut } from './rows.js';
import { isNotPass, type Group, type Store } from './store.js';

/** A column narrower than this puts each bar under its name. */
const ONE_LINE_PX = 500;
/** If the columns would be narrower than this, the sides are stacked. */
const NARROWEST_COLUMN_PX = 300;

/**
 * The checkboxes by ID. Each adds `is:<id>` to the filter, and its function counts a group's
 * matches.
 */
const toggles: Record<string, (group: Group) => number> = {
  failed: ({ failed }) => failed,
  injected: ({ injected }) => injected,
  'not-pass': (group) => Number(isNotPass(group)),
};
const inputs = ['filter', ...Object.keys(toggles)].map((id) => byId<HTMLInputElement>(id));

/**
 * Filters the stored records, lays them out for the width of the window, and hands them to the
 * grid.
 */
export class View {
  readonly grid = new Grid(() => this.redraw());
  /** A heading and its paragraphs, for when there is no row at all. */
  whenEmpty = ['Nothing was recorded', 'These captures hold no traffic, attempts or notes.'];

  constructor(
    readonly stores: Store[],
    private readonly table: ReportTable | undefined,
  ) {
    byId('filters').addEventListener('input', () => {
      byId('grid').scrollTop = 0;
      this.redraw();
    });
    window.addEventListener('resize', () => {
      this.redraw();
      this.grid.scrollToSelected();
    });
    window.addEventListener('hashchange', () => this.followLink());
  }

  redraw(): void {
    const groups = this.stores.flatMap((store) => [...store.groups.values()]);
    for (const [id, countOf] of Object.entries(toggles)) {
      const count = groups.reduce((sum, group) => sum + countOf(group), 0);
      setText(byId(`${id}-count`), `(${count})`);
      byId(`${id}-count`).classList.toggle('some', count > 0);
    }
    const words = inputs.map(({ id, type, checked, value }) =>
      type === 'checkbox' ? (checked ? `is:${id}` : '') : value,
    );
    const parts = applyFilter(groups, parseFilter(words.join(' ')));
    byId('grid').hidden = parts.length === 0;
    byId('empty').hidden = parts.length > 0;
    setChildren(byId('empty'), parts.length > 0 ? [] : this.explainEmpty(groups.length > 0));
    const width = byId('grid').clientWidth;
    const column = width / (this.table?.sides.length || 1);
    const isStacked = column < NARROWEST_COLUMN_PX;
    this.grid.show(
      layOut(parts, this.table, isStacked),
      (isStacked ? width : column) < ONE_LINE_PX,
    );
  }

  /** Selects the row that the address links to, if any. */
  followLink(): void {
    if (byId('timeline').hidden) return;
    const target = linkedRow(this.stores);
    if (typeof target === 'string') notify(target);
    if (typeof target !== 'object') return;
    const { group, entry } = target;
    if (entry && group.events.includes(entry)) group.showsEvents = true;
    this.clearFilter();
    this.grid.reveal((cell) =>
      cell.kind === 'entry'
        ? cell.entry === entry
        : !entry && cell.kind === 'attempt' && cell.group === group,
    );
  }

  private clearFilter(): void {
    for (const input of inputs) Object.assign(input, { value: '', checked: false });
    this.redraw();
  }

  private explainEmpty(isFiltered: boolean): HTMLElement[] {
    if (!isFiltered) return this.whenEmpty.map((text, at) => element(at ? 'p' : 'h2', '', text));
    return [
      element('h2', '', 'Nothing matches the filter'),
      element(
        'p',
        '',
        'Every word must match. Try status:5xx, path:, label:, upstream:, rule:, kind: or fact:.',
      ),
      button('Show everything', () => this.clearFilter()),
    ];
  }
}
