import { byId, element } from './dom.js';
import { drawCell, drawDetail } from './draw.js';
import type { Cell, Row } from './rows.js';

const ROW_HEIGHT = 24;
const SPARE_ROWS = 10;

function isSame(left: Cell | undefined, right: Cell): boolean {
  if (left?.kind !== right.kind) return false;
  if (left.kind === 'lane' && right.kind === 'lane') return left.lane === right.lane;
  return 'group' in left && 'group' in right && left.group === right.group;
}

/** Draws only the rows in view, so its cost does not grow with the capture. */
export class Grid {
  private readonly view = byId('grid');
  private readonly canvas = byId('canvas');
  private rows: Row[] = [];
  private row = -1;
  private column = 0;

  constructor(private readonly layOutAgain: () => void) {
    this.view.addEventListener('scroll', () => this.draw());
    window.addEventListener('resize', () => this.draw());
    this.view.addEventListener('keydown', (event) => this.onKey(event));
    // On press, not on click: a live redraw between the two would swallow the click.
    this.canvas.addEventListener('pointerdown', ({ target }) => {
      const [, row, column] = (target as Element).closest('.cell')?.id.split('-') ?? [];
      if (row !== undefined) this.pick(Number(row), Number(column), true);
    });
    this.canvas.addEventListener('mousedown', (event) => event.preventDefault());
  }

  show(rows: Row[]): void {
    const picked = this.picked;
    this.rows = rows;
    if (picked && !isSame(this.picked, picked))
      this.row = rows.findIndex((row) => isSame(row[this.column], picked));
    this.canvas.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.view.setAttribute('aria-rowcount', String(rows.length));
    this.draw();
  }

  private get picked(): Cell | undefined {
    const row = this.rows[this.row];
    return row?.[Math.min(this.column, row.length - 1)];
  }

  private draw(): void {
    const first = Math.max(0, Math.floor(this.view.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const count = Math.ceil(this.view.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
    const drawn = this.rows
      .slice(first, first + count)
      .map((cells, offset) => this.drawRow(cells, first + offset));
    const empty = element(
      'p',
      'cell note',
      'Nothing to show yet. Traffic and attempts appear here.',
    );
    this.canvas.replaceChildren(...(this.rows.length > 0 ? drawn : [empty]));
  }

  private drawRow(cells: Row, at: number): HTMLElement {
    const row = element('div', 'row', ...cells.map(drawCell));
    row.style.top = `${at * ROW_HEIGHT}px`;
    row.role = 'row';
    row.ariaRowIndex = String(at + 1);
    for (const [column, cell] of Array.from(row.children).entries()) {
      const isPicked = at === this.row && column === Math.min(this.column, cells.length - 1);
      Object.assign(cell, {
        id: `cell-${at}-${column}`,
        role: 'gridcell',
        ariaSelected: String(isPicked),
      });
      if (isPicked) this.view.setAttribute('aria-activedescendant', cell.id);
    }
    return row;
  }

  private pick(row: number, column: number, opens: boolean): void {
    this.row = Math.max(0, Math.min(row, this.rows.length - 1));
    this.column = Math.max(0, column);
    const cell = this.picked;
    const top = this.row * ROW_HEIGHT;
    this.view.scrollTop = Math.max(
      Math.min(this.view.scrollTop, top),
      top + ROW_HEIGHT - this.view.clientHeight,
    );
    this.view.focus({ preventScroll: true });
    if (cell && cell.kind !== 'title') byId('detail').replaceChildren(...drawDetail(cell));
    if (!opens || cell?.kind !== 'events') return this.draw();
    cell.group.showsEvents = !cell.group.showsEvents;
    this.layOutAgain();
  }

  private onKey(event: KeyboardEvent): void {
    const page = Math.floor(this.view.clientHeight / ROW_HEIGHT);
    const all = this.rows.length;
    const down: Record<string, number> = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: all,
      Home: -all,
    };
    const across: Record<string, number> = { ArrowRight: 1, ArrowLeft: -1, Enter: 0, ' ': 0 };
    const [rows, columns] = [down[event.key], across[event.key]];
    if (rows === undefined && columns === undefined) return;
    event.preventDefault();
    const lastColumn = (this.rows[this.row]?.length ?? 1) - 1;
    const column = columns ? Math.min(this.column + columns, lastColumn) : this.column;
    this.pick(this.row + (rows ?? 0), column, columns === 0);
  }
}
