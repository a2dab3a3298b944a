// Which violations become findings, how they are grouped, and how shards divide the plan.
import t from 'tap';
import { explore } from '../../dist/index.js';
import { recordsOf, scratch } from '../support/proxy.js';
import { shop } from '../support/shop.js';

t.jobs = 2;
t.setTimeout(300_000);

const kindsOf = ({ findings }) => findings.map(({ kind }) => kind);

/** A driver whose client is `work(call)`. Each side gets a new shop. */
function driverOf(work, traits) {
  return async (_command, side) => {
    const { url } = await shop({ teardown: (stop) => side.defer(stop) });
    await side.record({ upstream: url });
    async function act({ proxyUrl }) {
      const call = async (path, init) => {
        const reply = await fetch(proxyUrl + path, { ...init, signal: AbortSignal.timeout(1500) });
        const text = await reply.text();
        if (!reply.ok || !/^charge \d$/.test(text)) throw new Error('refused');
        return text;
      };
      return work(call).then(
        (text) => ({ status: 'completed', text }),
        () => ({ status: 'failed', text: '' }),
      );
    }
    return { act, ...traits };
  };
}

const exploreWith = (driver, options) =>
  explore({ driver, sides: { a: 'x' }, profile: 'http', captures: scratch(), ...options });

for (const canRunTwice of [false, true]) {
  t.test(
    `what a fresh side does not show is no finding (canRunTwice: ${canRunTwice})`,
    async (t) => {
      const pay = (call, key) =>
        call('/pay', { method: 'POST', headers: { 'idempotency-key': key } });
      const work = (call) => pay(call, 'one').catch(() => pay(call, 'two'));
      const found = await exploreWith(driverOf(work, { canRunTwice }), { depth: 1 });
      t.strictSame(kindsOf(found), ['repeated-write', 'early-retry']);
    },
  );
}

t.test('one empty catch is one finding, with a scenario for each fault', async (t) => {
  const driver = driverOf((call) => call('/a').catch(() => 'nothing'));
  const { findings } = await exploreWith(driver, { jobs: 2 });
  t.strictSame(kindsOf({ findings }), ['wrong-result']);
  const scenarios = [findings[0], ...findings[0].related].map(({ scenario }) => scenario);
  for (const fault of ['reset', 'error', 'no-answer'])
    t.ok(scenarios.includes(`wrong-result-GET-a-${fault}`), fault);
});

t.test('a bug on every step is one finding, and a bug on some steps is one for each', async (t) => {
  const placesOf = async (work) => {
    const { findings } = await exploreWith(driverOf(work), { depth: 1, jobs: 2 });
    return findings.map(({ description }) => /GET \/\w/.exec(description)[0]);
  };
  const readTwo = async (call) => (await call('/a')) + (await call('/b'));
  const hideErrors = (call) => readTwo(call).catch(() => '');
  t.strictSame(await placesOf(hideErrors), ['GET /a']);
  const thenReadThird = async (call) => (await hideErrors(call)) + (await call('/c'));
  t.strictSame(await placesOf(thenReadThird), ['GET /a', 'GET /b']);
});

t.test('ignoring Retry-After is one finding, even if only some steps are retried', async (t) => {
  const work = async (call) => {
    const retried = (path) => call(path).catch(() => call(path));
    return (await retried('/a')) + (await retried('/b')) + (await call('/c'));
  };
  const { findings } = await exploreWith(driverOf(work), { depth: 1, jobs: 2 });
  t.match(findings, [{ kind: 'early-retry', related: [{ scenario: /GET-b/ }] }]);
  t.equal(findings.length, 1);
});

t.test('shards share no trial, and together cover the plan at every depth', async (t) => {
  const driver = driverOf((call) => call('/a').catch(() => call('/mirror')));
  const progress = [];
  const trialsOf = async (options) => {
    const { captures } = await exploreWith(driver, { jobs: 2, ...options });
    return captures
      .flatMap((capture) => recordsOf(capture, 'attempt.start'))
      .filter(({ attempt }) => attempt.startsWith('trial'))
      .map(({ rules }) => JSON.stringify(rules));
  };
  const whole = await trialsOf({ onProgress: (each) => progress.push(each) });
  const parts = [...(await trialsOf({ shard: '1/2' })), ...(await trialsOf({ shard: '2/2' }))];
  t.ok(whole.some((rules) => rules.includes('/mirror')));
  t.equal(new Set(parts).size, parts.length);
  t.strictSame(
    whole.filter((rules) => !parts.includes(rules)),
    [],
  );
  t.strictSame(progress.at(-1), { done: whole.length, total: whole.length, remainingMs: 0 });
});
