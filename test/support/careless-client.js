// A command with three bugs, for the tests of explore's report. It lists items, places an order and
// asks a model. What it prints on stderr has markup and a credential in it.
const base = process.env.FAULTLINE_PROXY_URL;

async function send(path, body) {
  const init = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body };
  const reply = await fetch(base + path, { ...init, signal: AbortSignal.timeout(2500) });
  if (!reply.ok) throw new Error(`${path} answered ${reply.status}`);
  return reply;
}

/** Any failure becomes an empty list. */
async function listItems() {
  try {
    return await (await send('/items')).json();
  } catch {
    console.error('<b id="markup">no items</b>\nAuthorization: Bearer s3cr3t-t0ken-0123456789');
    return [];
  }
}

/** It sends the order again if the connection breaks, with no idempotency key. */
function placeOrder() {
  return send('/orders', '{}').catch((error) => {
    if (error instanceof TypeError) return send('/orders', '{}');
    throw error;
  });
}

/** It never checks that the answer reached its end. */
async function askModel() {
  const request = { model: 'm', stream: true, messages: [] };
  const stream = await (await send('/v1/chat/completions', JSON.stringify(request))).text();
  if (stream.includes('"error"')) throw new Error('the model failed');
  return [...stream.matchAll(/"content":"([^"]*)"/g)].map(([, text]) => text).join('');
}

try {
  const items = await listItems();
  await placeOrder();
  console.log(`${items.length} items. ${await askModel()}`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
