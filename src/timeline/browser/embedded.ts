import type { Embedded, Order } from '../embedded.js';
import { byId } from './dom.js';
import { Store } from './store.js';

export function readEmbedded(data: string, stores: Store[]): Order | undefined {
  let order: Order | undefined;
  for (const line of data.trim().split('\n')) {
    const item = JSON.parse(line) as Embedded;
    const store = stores.at(-1);
    if ('order' in item) order = item.order;
    else if ('capture' in item) stores.push(new Store(item.capture));
    else if ('notice' in item) byId('status').append(` ${item.notice}`);
    else if ('record' in item) store?.add(item.record);
    else if (store) store.group(item.judged.id).judged = item.judged;
  }
  return order;
}
