import type { CaptureLine } from '../../model/records.js';
import { byId } from './dom.js';
import type { Order } from './rows.js';
import { Store, type Judged } from './store.js';

/** One line of the data that a report carries inside it. */
export type Embedded =
  | { order: Order }
  | { capture: string }
  | { record: CaptureLine }
  | { judged: Judged }
  | { notice: string };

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
