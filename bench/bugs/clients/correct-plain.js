// A client with no bug: it reads a list and places an order. Each try has a deadline that covers
// the body, retries are few and obey Retry-After, and every try of the order has the same key.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

const TRIES = 2;

async function call(path, options) {
  for (let tried = 1; ; tried++) {
    let pauseMs = 100;
    try {
      const signal = AbortSignal.timeout(1500);
      const response = await fetch(process.env.FAULTLINE_PROXY_URL + path, { ...options, signal });
      if (response.ok) return await response.json();
      pauseMs = Math.max(pauseMs, 1000 * Number(response.headers.get('retry-after')));
      await response.body?.cancel();
      throw new Error(`status ${response.status}`);
    } catch (error) {
      if (tried === TRIES) throw error;
      await sleep(pauseMs);
    }
  }
}

try {
  const { products } = await call('/products');
  if (products.length === 0) throw new Error('nothing is for sale');
  const order = await call('/orders', {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'idempotency-key': randomUUID() },
    body: JSON.stringify({ product: products[0].id }),
  });
  console.log(products[0].name, order.status);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
