import { byId } from './dom.js';
import { readEmbedded } from './embedded.js';
import { Grid } from './grid.js';
import { followLive } from './live.js';
import { layOut } from './rows.js';
import type { Store } from './store.js';

const stores: Store[] = [];
const data = document.getElementById('data')?.textContent;
const order = data ? readEmbedded(data, stores) : undefined;
const filter = byId<HTMLInputElement>('filter');
const redraw = (): void => grid.show(layOut(stores, filter.value, order));
const grid: Grid = new Grid(redraw);

filter.addEventListener('input', redraw);
redraw();
if (!data) void followLive(stores, redraw);
