// Pays for one order, and tries again if no reply comes. Usage: node client.js new-key|same-key
import { setTimeout as pause } from 'node:timers/promises';

const TRIES = 3;
const shop = process.env.FAULTLINE_PROXY_URL ?? 'http://127.0.0.1:4097';
const habit = process.argv[2];
if (habit !== 'new-key' && habit !== 'same-key') {
  console.error('Usage: node client.js new-key|same-key');
  process.exit(2);
}

async function pay(key) {
  const reply = await fetch(new URL('/charges', shop), {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'idempotency-key': key, 'x-shop-pin': '804417' },
    body: JSON.stringify({ order: 'o-1' }),
    signal: AbortSignal.timeout(5000),
  });
  if (reply.status === 429) await pause(1000 * Number(reply.headers.get('retry-after')));
  if (!reply.ok) throw new Error(`the shop answered ${reply.status}`);
  return reply.json();
}

for (let tries = 1; ; tries++) {
  try {
    // The bug: to the shop, a new key is a new purchase.
    const { id, order } = await pay(habit === 'new-key' ? `k-${tries}` : 'k-1');
    console.log(`Paid for ${order} with charge ${id}`);
    break;
  } catch (error) {
    if (tries < TRIES) continue;
    console.error(`Could not pay: ${error.cause?.message ?? error.message}`);
    process.exit(1);
  }
}
