import type { Embedded, Order } from '../embedded.js';
import { byId } from './dom.js';
import { Store } from './store.js';

export interface ReportTable extends Order {
  /** By scenario, the phrases that say how its sides differ. */
  changes: Map<string, string[]>;
}

/** Adds a store to `stores` for each capture in an HTML report, and returns the report's table. */
export function readEmbedded(data: string, stores: Store[]): ReportTable {
  const changes = new Map<string, string[]>();
  const [scenarios, sides] = [new Set<string>(), new Set<string>()];
  const addToOrder = (order: Order): void => {
    for (const scenario of order.scenarios) scenarios.add(scenario);
    for (const side of order.sides) sides.add(side);
  };
  for (const line of data.trim().split('\n')) {
    const item = JSON.parse(line) as Embedded;
    const store = stores.at(-1);
    if ('order' in item) addToOrder(item.order);
    else if ('capture' in item) stores.push(new Store(item.capture));
    else if ('notice' in item) byId('status').append(` ${item.notice}`);
    else if ('record' in item) store?.add(item.record);
    else if ('change' in item) {
      const { scenario, text } = item.change;
      changes.set(scenario, [...(changes.get(scenario) ?? []), text]);
    } else if (store) {
      const { id, scenario, side = '' } = item.judged;
      store.group(id).judged = item.judged;
      // The report's table has no row for a scenario whose attempts are all withheld.
      if (scenario) addToOrder({ scenarios: [scenario], sides: [side] });
    }
  }
  return { scenarios: [...scenarios], sides: [...sides], changes };
}
