// A user's rule or scenario takes the place of a shipped one with the same ID.
import t from 'tap';
import { proxyTo, scratch } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const teapot = { id: 'fail-s2', match: { path: '/tea' }, action: 'fail', status: 418 };
const statusOfTea = async (proxy) => (await fetch(`${proxy.proxy}/tea`)).status;
const listed = async (proxy) => (await proxy.api('GET', '/rules')).json.rules;

/** Opens and ends an attempt, and returns the rules that it armed. */
async function rulesOfAttempt(proxy, request) {
  const { json } = await proxy.api('POST', '/attempts', request);
  await proxy.api('POST', `/attempts/${json.id}/end`);
  return proxy.records('attempt.start').at(-1).rules;
}

/** A shipped scenario that arms only `fail-s2`. */
async function shippedScenario(t, upstream) {
  const { json } = await (await proxyTo(t, upstream)).api('GET', '/scenarios');
  const { id, expect } = json.scenarios.find(({ rules }) => String(rules) === 'fail-s2');
  return { scenario: id, side: Object.keys(expect)[0] };
}

t.test('a file shadows a shipped rule and a shipped scenario', async (t) => {
  const upstream = await httpUpstream(t);
  const scenarios = [{ id: 'R01', rules: ['fail-s2'] }];
  const file = JSON.stringify({ rules: [{ ...teapot, armed: true }], scenarios });
  const proxy = await proxyTo(t, upstream, { rules: [scratch({ 'own.json': file })] });
  t.equal(await statusOfTea(proxy), 418);
  t.equal((await listed(proxy)).filter(({ id }) => id === 'fail-s2').length, 1);
  t.match(await rulesOfAttempt(proxy, { scenario: 'R01' }), [{ status: 418 }]);
  t.match(
    await rulesOfAttempt(proxy, await shippedScenario(t, upstream)),
    [{ match: { label: 'S2' } }],
    'a shipped scenario keeps the shipped rule',
  );
});

t.test('a posted rule shadows a shipped one until it is deleted', async (t) => {
  const upstream = await httpUpstream(t);
  const proxy = await proxyTo(t, upstream);
  await proxy.api('POST', '/rules/fail-s2/arm');
  await proxy.arm(teapot);
  t.equal((await proxy.api('POST', '/rules', teapot)).status, 409, 'but not one of the same user');
  t.equal((await proxy.api('POST', '/rules/reload')).status, 200);
  t.equal(await statusOfTea(proxy), 418);
  t.match(await rulesOfAttempt(proxy, await shippedScenario(t, upstream)), [
    { match: { label: 'S2' } },
  ]);
  await proxy.api('DELETE', '/rules/fail-s2');
  t.equal(await statusOfTea(proxy), 200);
  t.match(
    (await listed(proxy)).find(({ id }) => id === 'fail-s2'),
    { match: { label: 'S2' }, armed: false },
  );
});
