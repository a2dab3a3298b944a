// Rules that never fire, resent writes, message faults in the notation, `match.text` and `notBefore`.
import t from 'tap';
import { proxyTo, scratch } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const profile = `
profile:
  name: shop
  labels:
    - { id: login, match: { path: /login } }
    - { id: chat, match: { path: /chat } }
    - { id: pay, match: { path: /pay }, facts: { idempotencyKey: request.query.order } }
`;
const upstream = await httpUpstream(t, (request, response) => {
  if (request.url !== '/chat') return response.end('ok');
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  return response.end('data: {"type":"text"}\n\ndata: [DONE] not yet\n\ndata: [DONE]\n\n');
});
const proxy = await proxyTo(t, upstream, {
  profile: `${scratch({ 'shop.yaml': profile })}/shop.yaml`,
});

/** Posts to each path, or calls each function, in one attempt. Returns its summary and the replies. */
async function attempt(expected, rules, ...actions) {
  const scenario = { id: 's', rules, expect: { any: expected } };
  const { json, text } = await proxy.api('POST', '/attempts', { scenario });
  if (!json.id) throw new Error(text);
  const replies = [];
  for (const action of actions) {
    if (typeof action === 'function') await action(json.id);
    else replies.push(await (await fetch(proxy.proxy + action, { method: 'POST' })).text());
  }
  return { ...(await proxy.api('POST', `/attempts/${json.id}/end`)).json, replies };
}
const resultOf = async (...args) => (await attempt(...args)).verdict.result;
const [login, chat, pay] = ['login', 'chat', 'pay'].map((label) => ({ label }));

t.test('a rule that never fires makes the verdict INSUFFICIENT, and is named', async (t) => {
  const cut = { id: 'r', match: { message: {} }, action: 'cut' };
  const skipped = { id: 'r', match: pay, action: 'empty-list' };
  const misspelt = { id: 'r', match: { path: '/pya' }, action: 'fail' };
  const completed = (id) =>
    proxy.api('POST', '/notes', { attempt: id, name: 'outcome', data: { status: 'completed' } });
  const settled = (id) => proxy.api('POST', '/notes', { attempt: id, name: 'settled' });
  for (const rule of [cut, skipped, misspelt]) {
    for (const expected of [
      { notes: [{ name: 'outcome', data: { status: 'failed' } }] },
      { events: [{ event: 'text' }] },
      { atMost: [{ requests: 0 }] },
      [pay, pay],
      [{ ...pay, injected: true }],
    ]) {
      const { verdict } = await attempt(expected, [rule], '/pay', completed, settled);
      t.match(verdict, { result: 'INSUFFICIENT', reasons: [/the rule r never fired/] });
    }
  }
});

t.test('a misspelt label cannot pass where any name is a label', async (t) => {
  const { client, proxy: url } = await proxyTo(t, upstream, { profile: 'http' });
  const verdictWith = async (unused) => {
    const rules = [{ id: 'r', match: { label: 'GET /item' }, action: 'fail' }];
    const any = { steps: [{ label: 'GET /items' }], unused };
    const open = await client.attempt({ scenario: { id: 's', rules, expect: { any } } });
    await (await fetch(`${url}/items`)).text();
    return (await open.end()).verdict;
  };
  t.match(await verdictWith(), { result: 'INSUFFICIENT', reasons: [/the rule r never fired/] });
  t.match(await verdictWith(['r']), { result: 'PASS' });
});

t.test('a misspelt status of an outcome draws a warning', async (t) => {
  const warnings = [];
  const file =
    'scenarios:\n  - id: s\n    expect: {any: {notes: [{name: outcome, data: {status: complete}}]}}';
  const rules = [scratch({ 'r.yaml': file })];
  await proxyTo(t, upstream, { rules, onWarning: (warning) => warnings.push(warning) });
  t.match(warnings, [/r\.yaml:3:.*unknown status "complete".*"completed"/]);
});

t.test('a client that goes wrong before the fault is due still fails', async (t) => {
  const rule = { id: 'r', match: pay, action: 'fail' };
  const { verdict } = await attempt([login, { ...pay, injected: true }], [rule], '/login', '/chat');
  t.match(verdict, { result: 'FAIL', reasons: [/where pay was expected/] });
});

t.test("a write that is resent under the profile's idempotency key is one write", async (t) => {
  const [first, second] = ['/pay?order=1', '/pay?order=2'];
  t.equal(await resultOf([pay], [], first, first), 'PASS');
  t.equal(await resultOf([pay], [], first, second), 'FAIL');
  t.equal(await resultOf([pay], [], '/pay', '/pay'), 'FAIL', 'no key');
  t.equal(await resultOf([pay, pay], [], first, first), 'PASS', 'an expected resend');
  t.equal(await resultOf([pay, login, pay], [], first, first, '/login', second), 'PASS');
  t.equal(await resultOf({ atMost: [{ writes: 1 }] }, [], first, first), 'PASS');
  t.equal(await resultOf({ atMost: [{ writes: 1 }] }, [], first, second), 'FAIL');
  t.equal(await resultOf({ atMost: [{ requests: 1 }] }, [], first, first), 'FAIL');
});

t.test('a message fault shows in the notation, and its step is still not injected', async (t) => {
  const rule = { id: 'r', match: { event: 'text' }, action: 'duplicate' };
  t.match(await attempt([login, { ...chat, injected: false }], [rule], '/login', '/chat'), {
    notation: /^login chat\*$/,
    verdict: { result: 'PASS' },
  });
});

t.test('match.text picks a message by its whole text', async (t) => {
  const rule = { id: 'r', match: { text: '[DONE]' }, action: 'drop' };
  const { replies } = await attempt([chat], [rule], '/chat');
  t.same(replies, ['data: {"type":"text"}\n\ndata: [DONE] not yet\n\n']);
});

t.test('notBefore fails a step that comes too soon after the one before', async (t) => {
  const { verdict } = await attempt([login, { ...pay, notBefore: '1h' }], [], '/login', '/pay');
  t.match(verdict, { result: 'FAIL', reasons: [/sent pay .* only .* after login .* ended/] });
  const backOff = () => new Promise((resolve) => setTimeout(resolve, 30));
  const expected = [chat, { ...pay, notBefore: '20ms' }];
  // On a busy machine the proxy may be unable to tell, but it must never blame this client.
  t.not(await resultOf(expected, [], '/chat', backOff, '/pay'), 'FAIL');
  t.equal(await resultOf([login, { ...pay, notBefore: 0 }], [], '/login', '/pay'), 'PASS');
});

t.test("a request limit's notBefore fails only a retry that comes too soon", async (t) => {
  const rules = [{ id: 'busy', match: { label: 'pay' }, action: 'fail', status: 429, times: 1 }];
  const limit = (notBefore) => ({ atMost: [{ match: { label: 'pay' }, notBefore }] });
  const { verdict } = await attempt(limit('1h'), rules, '/pay', '/login', '/pay');
  t.match(verdict, { result: 'FAIL', reasons: [/retried pay .* after only/] });
  t.equal(await resultOf(limit('1h'), rules, '/pay', '/login'), 'PASS', 'it gives up');
  t.equal(await resultOf(limit('1h'), rules, '/pay', '/pay?order=2'), 'PASS', 'another URL');
  const backOff = () => new Promise((resolve) => setTimeout(resolve, 30));
  t.equal(await resultOf(limit('20ms'), rules, '/pay', backOff, '/pay'), 'PASS', 'it waits');
});

t.test('a prompt that is resent under an Idempotency-Key header is one prompt', async (t) => {
  const agent = await proxyTo(t, upstream);
  const scenario = { id: 's', expect: { any: [{ label: 'P' }] } };
  for (const [keys, expected] of [
    [['k1', 'k1'], 'PASS'],
    [['k1', 'k2'], 'FAIL'],
  ]) {
    const opened = await agent.client.attempt({ scenario });
    for (const key of keys) {
      const headers = { 'content-type': 'application/json', 'idempotency-key': key };
      const request = { method: 'POST', headers, body: '{"text":"hello"}' };
      await (await fetch(`${agent.proxy}/api/session/ses_1/prompt`, request)).text();
    }
    t.equal((await opened.end()).verdict.result, expected);
  }
});
