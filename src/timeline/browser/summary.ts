// A report may open on a summary, with the timeline as its second view. The address decides which
// view shows, so links and the browser's Back button work with no further state.
import { byId } from './dom.js';

const MOVES: Record<string, [rows: number, columns: number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

/** The next link in a direction, past any empty cells. */
function nextLink(from: Element, [down, across]: [number, number]): HTMLElement | undefined {
  const { rows } = from.closest('table') as HTMLTableElement;
  let row = (from.closest('tr') as HTMLTableRowElement).rowIndex;
  let column = (from.closest('td') as HTMLTableCellElement).cellIndex;
  for (;;) {
    const cell = rows[(row += down)]?.cells[(column += across)];
    const link = cell?.querySelector('a');
    if (!cell || link) return link ?? undefined;
  }
}

function onKey(event: KeyboardEvent): void {
  const target = event.target as Element;
  const move = MOVES[event.key];
  if (event.key === 'Escape') document.querySelector<HTMLElement>('.trial:target .close')?.click();
  if (!move || event.altKey || !target.closest('td')) return;
  event.preventDefault();
  nextLink(target, move)?.focus();
}

function addCopyButton(command: HTMLElement): void {
  const copy = Object.assign(document.createElement('button'), { textContent: 'Copy command' });
  copy.onclick = async () => {
    // If the browser refuses, the command is at least selected.
    getSelection()?.selectAllChildren(command);
    await navigator.clipboard.writeText(command.textContent).catch(() => undefined);
  };
  command.after(copy);
}

/** `onTimelineShown` lays the timeline out, which cannot be done while it is hidden. */
export function setUpSummary(onTimelineShown: () => void): void {
  const summary = byId('summary');
  const showView = (): void => {
    const isTimeline = /^#(at=|timeline$)/.test(location.hash);
    const wasTimeline = summary.hidden;
    summary.hidden = isTimeline;
    byId('timeline').hidden = byId('filters').hidden = !isTimeline;
    byId('to-summary').ariaCurrent = isTimeline ? null : 'page';
    byId('to-timeline').ariaCurrent = isTimeline ? 'page' : null;
    if (isTimeline) return onTimelineShown();
    // The browser could not go to the link's target while the summary was hidden.
    if (wasTimeline) (summary.querySelector<HTMLElement>(':target') ?? summary).focus();
  };
  window.addEventListener('hashchange', showView);
  document.addEventListener('keydown', onKey);
  summary.querySelectorAll<HTMLElement>('.command').forEach(addCopyButton);
  showView();
}
