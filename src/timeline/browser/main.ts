/**
 * The timeline's script. Records pass through these steps on their way to the screen:
 *
 * - report-data.ts reads them from an HTML report, or live.ts polls the control API for them.
 * - store.ts sorts them into groups, one for each attempt, and within a group into entries. A
 *   request, its fault and its response are three records but one entry.
 * - filter.ts picks the groups and entries that match the user's filter.
 * - rows.ts lays those out as rows of cells, with a scenario's sides next to each other.
 * - grid.ts draws the rows in view (draw.ts), and detail.ts shows the selected cell's records.
 *
 * view.ts runs the last three steps again whenever the records, the filter or the window change.
 */
import { button, byId, notify } from './dom.js';
import { readEmbedded } from './report-data.js';
import { keepFocusOnPage } from './focus.js';
import { LiveFeed } from './live.js';
import type { Store } from './store.js';
import { setUpSummary } from './summary.js';
import { View } from './view.js';

/** Adds a link to each list of warnings or evidence, so that its count shows without scrolling. */
function linkOverviewSections(): void {
  const overview = byId('overview');
  for (const heading of Array.from(overview.querySelectorAll<HTMLElement>('[data-count]'))) {
    const name = `${heading.textContent} (${heading.dataset.count})`;
    byId('contents').append(button(name, () => (overview.scrollTop = heading.offsetTop)));
  }
}

const stores: Store[] = [];
const data = document.getElementById('data')?.textContent;
const view = new View(stores, data ? readEmbedded(data, stores) : undefined);

keepFocusOnPage();
byId('dismiss').onclick = () => notify();
if (data) {
  const showTimeline = (): void => {
    view.redraw();
    view.followLink();
  };
  linkOverviewSections();
  if (document.getElementById('summary')) setUpSummary(showTimeline);
  else showTimeline();
} else {
  void new LiveFeed(view).follow();
}
