import { button, byId, notify } from './dom.js';
import { readEmbedded } from './embedded.js';
import { Live } from './live.js';
import type { Store } from './store.js';
import { View } from './view.js';

/** Keeps the count of a report's warnings and owed evidence in sight, wherever the overview is scrolled. */
function listContents(): void {
  const overview = byId('overview');
  for (const heading of Array.from(overview.querySelectorAll<HTMLElement>('[data-count]'))) {
    const name = `${heading.textContent} (${heading.dataset.count})`;
    byId('contents').append(button(name, () => (overview.scrollTop = heading.offsetTop)));
  }
}

const stores: Store[] = [];
const data = document.getElementById('data')?.textContent;
const view = new View(stores, data ? readEmbedded(data, stores) : undefined);

byId('dismiss').onclick = () => notify();
if (data) {
  listContents();
  view.redraw();
  view.followLink();
} else {
  void new Live(view).follow();
}
