import type { CaptureRecord } from '../../model/records.js';
import { button, byId, element, notify } from './dom.js';
import { linkTo } from './link.js';
import { isSame, type Cell } from './rows.js';
import { INJECTED_TAG } from './store.js';
import { fileOf, scenarioText } from './row-text.js';

const MAX_RECORDS = 50;
const HINT = `Click a row, or use the arrow keys, to see its lines. A hatched bar marked * is ${INJECTED_TAG}, and ✕ marks a failure.`;

function recordsOf(cell: Cell): CaptureRecord[] {
  if (cell.kind === 'entry') return cell.entry.records;
  const { start, end } = cell.group;
  if (cell.kind === 'title' || cell.kind === 'change') return [];
  return [start, end].filter((record) => record !== undefined);
}

function remarksOf(cell: Cell): (string | undefined)[] {
  const { judged, failed } = cell.group;
  if (cell.kind === 'title') return [judged.scenario, scenarioText(cell.group)];
  if (cell.kind === 'change') return [judged.scenario, cell.text];
  if (cell.kind === 'entry') {
    const file = fileOf(cell.entry);
    return [file && `Kept in the capture's folder as ${file}`];
  }
  return [
    judged.cite ?? judged.id,
    judged.description,
    judged.notation,
    ...(judged.remarks ?? judged.verdict?.reasons ?? []),
    failed > 0 ? `Failed calls: ${failed}` : '',
  ];
}

/** A click copies the link. It is a real link too, so the browser's own menu works on it. */
function copyLink(href: string): HTMLElement {
  const link = Object.assign(document.createElement('a'), { href, text: 'Copy link to this row' });
  const confirmation = element('span', 'note');
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(link.href);
      confirmation.textContent = ' Copied';
    } catch {
      // A browser gives no clipboard to a page on plain HTTP, unless its host is a loopback one.
      notify(`The browser did not allow copying. The link is ${link.href}`);
    }
  };
  link.onclick = (event) => {
    event.preventDefault();
    void copy();
  };
  return element('span', '', link, confirmation);
}

/** The pane that shows the records of the selected cell, each under its citation. */
export class Detail {
  private readonly pane = byId('detail');
  private cell: Cell | undefined;
  private count = 0;

  constructor(private readonly close: () => void) {
    this.draw(undefined);
    this.pane.addEventListener('keydown', ({ key }) => {
      if (key === 'Escape') close();
    });
  }

  /**
   * A cell that is already shown is redrawn only if it has a new record, and keeps its scroll
   * position.
   */
  show(cell: Cell | undefined): void {
    const isNew = !isSame(cell, this.cell);
    const count = cell ? recordsOf(cell).length : 0;
    if (!isNew && count === this.count) return;
    [this.cell, this.count] = [cell, count];
    const top = isNew ? 0 : this.pane.scrollTop;
    this.draw(cell);
    this.pane.scrollTop = top;
    if (isNew)
      history.replaceState(null, '', (cell && linkTo(cell)) ?? location.href.replace(/#.*/, ''));
  }

  private draw(cell: Cell | undefined): void {
    this.pane.classList.toggle('idle', !cell);
    if (!cell) return this.pane.replaceChildren(element('p', 'note', HINT));
    const href = linkTo(cell);
    const link = href ? copyLink(href) : element('span', '');
    const all = recordsOf(cell);
    const omitted = all.length - MAX_RECORDS;
    // Always keep the last record, since it says how the exchange ended.
    const records = omitted > 0 ? all.toSpliced(MAX_RECORDS - 1, omitted) : all;
    const remarks = [
      ...remarksOf(cell),
      omitted > 0 && `${omitted} of its lines are only in the capture.`,
    ];
    this.pane.replaceChildren(
      ...remarks.flatMap((remark) => (remark ? element('p', '', remark) : [])),
      ...records.flatMap((record) => [
        element('h2', '', `${cell.group.file}:L${record.seq} ${record.type}`),
        element('pre', '', JSON.stringify(record, null, 2)),
      ]),
    );
    this.pane.firstChild?.after(element('p', 'tools', link, button('Close', this.close)));
  }
}
