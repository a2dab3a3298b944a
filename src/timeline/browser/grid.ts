import { Detail } from './detail.js';
import { byId, element } from './dom.js';
import { drawCell } from './draw.js';
import { isSame, type Cell, type Row } from './rows.js';

const ROW_HEIGHT = 24;
/** The height of a row in a narrow column, where the bar goes under the name. */
const TALL_ROW_HEIGHT = 38;
const OFFSCREEN_ROWS = 5;

/** Draws only the rows in view, so its cost does not grow with the capture. */
export class Grid {
  private readonly view = byId('grid');
  private readonly canvas = byId('canvas');
  private readonly detail = new Detail(() => this.closeDetail());
  private rows: Row[] = [];
  private drawn = new Map<number, HTMLElement>();
  private rowHeight = ROW_HEIGHT;
  private row = -1;
  private column = 0;
  private isDetailOpen = false;

  constructor(private readonly layOutAgain: () => void) {
    this.view.addEventListener('scroll', () => this.draw(false));
    new ResizeObserver(() => this.draw(false)).observe(this.view);
    this.view.addEventListener('keydown', (event) => this.onKey(event));
    // Select on mousedown, because a live redraw before mouseup would swallow a click.
    this.canvas.addEventListener('mousedown', (event) => {
      event.preventDefault();
      const [, row, column] = (event.target as Element).closest('.cell')?.id.split('-') ?? [];
      if (row !== undefined) this.select(Number(row), Number(column), true);
    });
  }

  /**
   * Shows new rows. The selection and the scroll position follow their cells to their new places.
   */
  show(rows: Row[], isTall: boolean): void {
    const { selected } = this;
    const scrolled = this.view.scrollTop / this.rowHeight;
    const top = scrolled > 0 && this.rows[Math.floor(scrolled)]?.find(Boolean);
    this.rows = rows;
    this.rowHeight = isTall ? TALL_ROW_HEIGHT : ROW_HEIGHT;
    if (selected && !isSame(this.selected, selected))
      [this.row, this.column] = this.find((cell) => isSame(cell, selected));
    this.canvas.className = isTall ? 'tall' : '';
    this.canvas.style.setProperty('--row', `${this.rowHeight}px`);
    this.canvas.style.height = `${rows.length * this.rowHeight}px`;
    this.view.ariaRowCount = String(rows.length);
    if (top) {
      const [at] = this.find((cell) => isSame(cell, top));
      const wanted = Math.max(0, at + (scrolled % 1)) * this.rowHeight;
      if (Math.abs(wanted - this.view.scrollTop) >= 1) this.view.scrollTop = wanted;
    }
    this.refresh();
  }

  /** Redraws the same rows, whose content may have changed. */
  refresh(): void {
    this.draw(true);
    this.detail.show(this.isDetailOpen ? this.selected : undefined);
  }

  reveal(isWanted: (cell: Cell) => boolean): void {
    const [row, column] = this.find(isWanted);
    this.view.scrollTop = row * this.rowHeight - this.view.clientHeight / 3;
    this.select(row, column);
  }

  scrollToSelected(): void {
    if (this.row < 0) return;
    const top = this.row * this.rowHeight;
    const lowest = top + this.rowHeight - this.view.clientHeight;
    this.view.scrollTop = Math.max(Math.min(this.view.scrollTop, top), lowest);
  }

  private find(isWanted: (cell: Cell) => boolean): [row: number, column: number] {
    const fits = (cell: Cell | undefined): boolean => cell !== undefined && isWanted(cell);
    const row = this.rows.findIndex((cells) => cells.some(fits));
    return [row, this.rows[row]?.findIndex(fits) ?? 0];
  }

  private get selected(): Cell | undefined {
    const row = this.rows[this.row];
    return row?.[Math.min(this.column, row.length - 1)];
  }

  /** A row that has not changed is left alone, so that its tooltip stays up. */
  private draw(mayHaveChanged: boolean): void {
    const first = Math.max(0, Math.floor(this.view.scrollTop / this.rowHeight) - OFFSCREEN_ROWS);
    const count = Math.ceil(this.view.clientHeight / this.rowHeight) + 2 * OFFSCREEN_ROWS;
    const drawn = new Map<number, HTMLElement>();
    for (const [offset, cells] of this.rows.slice(first, first + count).entries()) {
      const at = first + offset;
      const old = this.drawn.get(at);
      const made = old && !mayHaveChanged ? old : this.drawRow(cells, at);
      drawn.set(at, old?.isEqualNode(made) ? old : made);
    }
    for (const [at, old] of this.drawn) if (drawn.get(at) !== old) old.remove();
    let next = this.canvas.firstChild;
    for (const row of drawn.values()) {
      if (row === next) next = row.nextSibling;
      else this.canvas.insertBefore(row, next);
    }
    this.drawn = drawn;
    const active = this.canvas.querySelector('[aria-selected="true"]');
    if (active) this.view.setAttribute('aria-activedescendant', active.id);
    else this.view.removeAttribute('aria-activedescendant');
  }

  private drawRow(cells: Row, at: number): HTMLElement {
    const row = element('div', 'row', ...cells.map(drawCell));
    row.style.top = `${at * this.rowHeight}px`;
    row.role = 'row';
    row.ariaRowIndex = String(at + 1);
    for (const [column, cell] of Array.from(row.children).entries()) {
      const isSelected = at === this.row && column === Math.min(this.column, cells.length - 1);
      Object.assign(cell, {
        id: `cell-${at}-${column}`,
        role: 'gridcell',
        ariaSelected: String(isSelected),
      });
    }
    return row;
  }

  private select(row: number, column: number, toggles = false): void {
    [this.row, this.column] = [row, column];
    this.isDetailOpen = true;
    const cell = this.selected;
    // Show the details before scrolling, because on a narrow screen they shrink the grid.
    this.detail.show(cell);
    this.scrollToSelected();
    this.view.focus({ preventScroll: true });
    if (!toggles || cell?.kind !== 'events') return this.draw(true);
    cell.group.showsEvents = !cell.group.showsEvents;
    this.layOutAgain();
  }

  /** The row stays selected, so that the arrow keys go on from where the user was. */
  private closeDetail(): void {
    this.isDetailOpen = false;
    this.refresh();
    this.view.focus({ preventScroll: true });
  }

  /** Moves to the next column or, if the sides are stacked, to the scenario's next attempt. */
  private moveAcross(by: number): void {
    const last = (this.rows[this.row]?.length ?? 1) - 1;
    const { selected } = this;
    const peer = last === 0 && selected?.peers[selected.peers.indexOf(selected.group) + by];
    if (peer) this.select(...this.find(({ kind, group }) => kind === 'attempt' && group === peer));
    else this.select(Math.max(0, this.row), Math.max(0, Math.min(this.column + by, last)));
  }

  private onKey(event: KeyboardEvent): void {
    const page = Math.floor(this.view.clientHeight / this.rowHeight);
    const all = this.rows.length;
    const down = (by: number, toggles = false): void =>
      this.select(Math.max(0, Math.min(this.row + by, all - 1)), this.column, toggles);
    const moves: Record<string, () => void> = {
      ArrowDown: () => down(1),
      ArrowUp: () => down(-1),
      PageDown: () => down(page),
      PageUp: () => down(-page),
      End: () => down(all),
      Home: () => down(-all),
      ArrowRight: () => this.moveAcross(1),
      ArrowLeft: () => this.moveAcross(-1),
      Enter: () => down(0, true),
      ' ': () => down(0, true),
      Escape: () => this.closeDetail(),
    };
    const move = moves[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    move();
  }
}
