import { spawn } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import Ajv from 'ajv';
import t from 'tap';
import { parse } from 'yaml';
import { collect, openStream, rawSocket, send } from './support/clients.js';
import {
  captureFile,
  cli,
  proxyTo,
  recordsOf,
  root,
  run,
  scratch,
  spawnProxy,
  unhooked,
} from './support/proxy.js';
import { httpUpstream, listening, sendJson } from './support/servers.js';

t.setTimeout(300_000);
const SHOP = join(root, 'examples/shop/shop.yaml');
const shopText = readFileSync(SHOP, 'utf8');
const fileOf = (content) =>
  join(
    scratch({ 'p.yaml': typeof content === 'string' ? content : JSON.stringify(content) }),
    'p.yaml',
  );

async function openShop(t) {
  const child = spawn(...unhooked([process.execPath, join(root, 'examples/shop/server.js'), '0']));
  t.teardown(() => child.kill());
  return { url: /http:\S+/.exec(await collect(child.stdout).until('\n'))[0] };
}

const shopProxy = async (t, options) =>
  proxyTo(t, await openShop(t), { profile: SHOP, ...options });

const post = (proxy, path, body, headers) =>
  send(proxy.proxy, path, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: typeof body === 'string' ? body : JSON.stringify(body),
  });
const charge = (proxy, key, order = 'o-1') =>
  post(proxy, '/charges', { order }, { 'idempotency-key': key, 'x-shop-pin': 'pin-80441790' });

/** Runs `act` inside an attempt, and gives the summary. */
async function during(proxy, options, act) {
  const attempt = await proxy.client.attempt(options);
  await act(attempt);
  return attempt.end();
}

const expecting = (any, more) => ({ scenario: { id: 's', expect: { any }, ...more }, side: 'any' });

t.test('the shop example prints what its page shows', async (t) => {
  const page = readFileSync(join(root, 'docs/profiles.md'), 'utf8');
  const [, serve, script] = [...page.matchAll(/```sh\n([^]*?)```/g)].map(([, code]) => code.trim());
  const shop = await openShop(t);
  const args = serve
    .replace(/http:\S+/, shop.url)
    .split(' ')
    .slice(2);
  const proxy = await spawnProxy(
    t,
    args.map((arg) => (arg.endsWith('.yaml') ? join(root, arg) : arg)),
  );
  const { stdout } = await run(
    'bash',
    ['-ec', script.replaceAll('localhost:4098', proxy.control)],
    {
      cwd: root,
      env: { FAULTLINE_PROXY_URL: proxy.proxy },
    },
  );
  const shown = [...script.matchAll(/^# (.*)/gm)].map(([, line]) => line);
  t.strictSame(stdout.trim().split('\n'), shown);
  t.match(shown, { 1: /FAIL$/, 3: /PASS$/ });
  t.notMatch(proxy.stderr.text, /opencode|\bT3\b/i);
});

t.test('labels, kinds and facts reach the lines, /wait and the summary', async (t) => {
  const proxy = await shopProxy(t);
  const stream = await openStream(proxy.proxy, '/events');
  const summary = await during(proxy, {}, async (attempt) => {
    await send(proxy.proxy, '/charges');
    await charge(proxy, 'k-1');
    await stream.until('order.paid');
    await send(proxy.proxy, '/charges/ch-1');
    const request = await attempt.wait({ type: 'request', label: 'charge' });
    t.strictSame(request.facts, { order: 'o-1', key: 'k-1' });
    const response = await attempt.wait({ type: 'response', label: 'charge' });
    t.strictSame([response.origin, response.facts], ['native shop', { charge: 'ch-1' }]);
    for (const event of ['paid', 'order.paid']) {
      const { kind, facts, event: type } = await attempt.wait({ type: 'message', event });
      t.strictSame([type, kind, facts], ['order.paid', 'paid', { order: 'o-1' }]);
    }
    t.match(await attempt.wait({ type: 'request', path: '/charges/ch-1' }), {
      label: 'poll',
      session: 'ch-1',
    });
  });
  t.strictSame(
    summary.steps.map(({ label }) => label),
    ['charge', 'poll'],
  );
  t.strictSame(summary.steps[0].facts, { order: 'o-1', key: 'k-1', charge: 'ch-1' });
  t.strictSame([summary.sequence, summary.notation], [['charge'], 'charge']);
});

t.test('rules match by label, by kind, by type and by facts', async (t) => {
  const proxy = await shopProxy(t);
  const stream = await openStream(proxy.proxy, '/events');
  const rules = [
    { id: 'by-label', match: { label: 'poll' }, action: 'fail' },
    { id: 'by-kind', match: { event: 'paid', facts: { order: 'o-1' } }, action: 'drop' },
    { id: 'by-type', match: { event: 'order.paid', facts: { order: 'o-2' } }, action: 'duplicate' },
  ];
  await during(proxy, { rules }, async () => {
    for (const order of ['o-1', 'o-2', 'o-3']) await charge(proxy, order, order);
    t.strictSame((await stream.until('o-3')).match(/o-\d/g), ['o-2', 'o-2', 'o-3']);
    const failed = await send(proxy.proxy, '/charges/ch-1');
    t.equal(failed.status, 503);
    t.notMatch(failed.text, /_tag|opencode/i);
  });
});

t.test('an injected step with no label shows by its method and path', async (t) => {
  const proxy = await shopProxy(t);
  const rules = [{ id: 'r', match: { path: '/basket' }, action: 'fail' }];
  const { notation } = await during(proxy, { rules }, async () => {
    await send(proxy.proxy, '/basket');
    await send(proxy.proxy, '/other');
    await charge(proxy, 'k-1');
  });
  t.match(notation, /^GET.\/basket\*:error charge$/);
});

t.test('a verdict blames the side that a wrong fact came from', async (t) => {
  const proxy = await shopProxy(t);
  const stream = await openStream(proxy.proxy, '/events');
  const step = (facts) => [{ label: 'charge', facts }];
  const paid = (order) => ({ events: [{ event: 'paid', count: 1, facts: { order } }] });
  const server = { audits: 'server' };
  const cases = [
    ['PASS', step({ order: 'o-1', charge: 'ch-1' })],
    ['FAIL', step({ order: 'other' })],
    ['INSUFFICIENT', step({ charge: 'other' })],
    ['FAIL', step({ charge: 'other' }), server],
    ['PASS', paid('o-5')],
    ['INSUFFICIENT', paid('other')],
    ['FAIL', paid('other'), server],
    ['PASS', [...step({}), { label: 'poll' }]],
    ['FAIL', [{ label: 'poll' }, ...step({})]],
  ];
  for (const [at, [result, side, more]] of cases.entries()) {
    const { verdict } = await during(proxy, expecting(side, more), async () => {
      await charge(proxy, `k-${at + 1}`, `o-${at + 1}`);
      await stream.until(`o-${at + 1}`);
      await send(proxy.proxy, '/charges/ch-1');
    });
    t.equal(verdict.result, result, `${JSON.stringify([side, more])}: ${verdict.reasons.join()}`);
  }
});

t.test(
  'the first matching label wins, and its session or directory decides the attempt',
  async (t) => {
    const labels = [
      {
        id: 'rush',
        match: { path: '/teams/*', body: { rush: true } },
        directory: 'request.segments[1]',
      },
      { id: 'submit', match: { path: '/teams/*' }, directory: 'request.segments[1]' },
      {
        id: 'open',
        match: { path: '/open' },
        session: 'response.body.id',
        directory: 'request.body.team',
      },
      { id: 'cancel', match: { path: '/cancel' }, session: 'request.body.job' },
    ];
    const upstream = await httpUpstream(t, (_request, response) =>
      sendJson(response, { id: 'j-3' }),
    );
    const proxy = await proxyTo(t, upstream, {
      profile: fileOf({ profile: { name: 'jobs', labels } }),
    });
    async function notations(places) {
      const attempts = await Promise.all(places.map((place) => proxy.client.attempt(place)));
      await post(proxy, '/teams/red', { rush: true });
      await post(proxy, '/teams/blue', { rush: false });
      await post(proxy, '/teams/green', {});
      for (const job of ['j-1', 'j-2', 'j-2', 'j-3']) await post(proxy, '/cancel', { job });
      return Promise.all(attempts.map(async (attempt) => (await attempt.end()).notation));
    }
    t.strictSame(await notations([{ directory: 'red' }, { directory: 'blue' }]), [
      'rush',
      'submit',
    ]);
    const bySession = ['j-1', 'j-2'].map((session) => ({ directory: `of-${session}`, session }));
    t.strictSame(await notations(bySession), ['cancel', 'cancel cancel']);
    await post(proxy, '/open', { team: 'red' });
    t.strictSame(await notations([{ directory: 'red' }]), ['rush cancel']);
  },
);

t.test(
  'the commands that read a capture need no profile, and mention no other service',
  async (t) => {
    const proxy = await shopProxy(t, { bodies: 'full' });
    for (const [id, retry] of [
      ['twice', 'k-2'],
      ['once', 'k-1'],
    ]) {
      await during(proxy, { id, scenario: 'lost-reply', side: 'any' }, async () => {
        await charge(proxy, 'k-1');
        await charge(proxy, retry);
      });
    }
    t.strictSame(
      (await proxy.client.scenarios()).map(({ id }) => id),
      ['lost-reply'],
    );
    const timeline = (await proxy.api('GET', '/')).text;
    await proxy.close();

    const out = join(scratch(), 'public');
    t.match(await cli(['publish', proxy.capture, '--out', out]), { code: 0 });
    const [md, json, html, har, published, ...verified] = await Promise.all([
      ...['md', 'json', 'html'].map((format) => cli(['report', proxy.capture, '--format', format])),
      cli(['export', proxy.capture, '--format', 'har']),
      cli(['report', out]),
      cli(['verify', proxy.capture]),
      cli(['verify', out]),
    ]);
    t.strictSame(
      verified.map(({ code }) => code),
      [0, 0],
    );
    for (const report of [md, json, html, published]) {
      t.equal(report.code, 1);
      for (const word of ['lost-reply', 'FAIL', 'PASS', 'charge']) t.match(report.stdout, word);
    }
    const files = [proxy.capture, out].flatMap((folder) =>
      readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8')),
    );
    const outputs = [md, json, html, har, published].map(({ stdout }) => stdout);
    for (const [at, text] of [...outputs, timeline, ...files].entries())
      t.strictSame(
        text.match(/.{0,30}(opencode|\bT3\b|t3Commit|\bR01\b|subagent-order|pin-8044).{0,30}/gi),
        null,
        `output ${at}`,
      );
    t.notMatch(md.stdout, /never run/i);

    const factsIn = (folder) => recordsOf(folder, 'request').map(({ facts }) => facts);
    t.strictSame(factsIn(out), factsIn(proxy.capture));
    t.match(JSON.parse(har.stdout).log.entries[1], {
      _label: 'charge',
      _origin: 'native shop',
      _facts: { order: 'o-1', key: 'k-2', charge: 'ch-2' },
    });
  },
);

t.test('check and the editor schema take a profile as it is', async (t) => {
  t.match(await cli(['check', SHOP]), { code: 0 });
  const isValid = new Ajv({ strict: false }).compile(
    JSON.parse((await cli(['schema', 'rules'])).stdout),
  );
  t.ok(isValid(parse(shopText)), JSON.stringify(isValid.errors));
  t.notOk(isValid(parse(shopText.replace('background:', 'backdrop:'))));
});

for (const bodies of ['facts', 'full']) {
  t.test(`with --bodies ${bodies}, a fact is redacted as its source is`, async (t) => {
    // These secrets are too short for the proxy to learn, so they are redacted by position alone.
    const hidden = {
      a: 'request.headers.authorization',
      b: 'request.headers."x-pin"',
      c: 'request.query.pin',
      d: 'request.body.password',
      e: 'request.body.card.pin',
      f: 'response.body.token',
      g: 'response.headers."x-pin"',
    };
    const facts = {
      ...hidden,
      card: 'request.body.card',
      joined: "join('', ['is ', request.body.password])",
      page: 'request.body.pageToken',
      key: 'request.headers."idempotency-key"',
      token: 'request.body.colour',
    };
    const profile = {
      name: 'bank',
      public: ['idempotency-key', 'pageToken'],
      secret: ['x-pin', 'pin'],
      labels: [{ id: 'pay', match: { path: '/pay' }, facts }],
      events: [
        {
          id: 'sent',
          match: { message: { type: 'sent' } },
          facts: { a: 'message.pin', to: 'message.to' },
        },
      ],
    };
    const upstream = await httpUpstream(t, (request, response) => {
      if (request.url !== '/events')
        return sendJson(response.setHeader('x-pin', 'zq6'), { token: 'zq7' });
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      return response.end('data: {"type":"sent","pin":"zq8","to":"them"}\n\n');
    });
    const proxy = await proxyTo(t, upstream, { profile: fileOf({ profile }), bodies });
    const body = {
      password: 'zq1',
      card: { pin: 'zq2', brand: 'plain' },
      pageToken: 'page-000002',
      colour: 'red',
    };
    const headers = { authorization: 'zq3', 'x-pin': 'zq4', 'idempotency-key': 'key-000001' };
    const summary = await during(proxy, {}, async () => {
      t.equal((await post(proxy, '/pay?pin=zq5', body, headers)).text, '{"token":"zq7"}');
      await send(proxy.proxy, '/events');
    });
    t.strictSame(JSON.parse(upstream.seen[0].body), body);
    t.strictSame(summary.steps[0].facts, {
      ...Object.fromEntries(Object.keys(hidden).map((name) => [name, '[REDACTED]'])),
      card: { pin: '[REDACTED]', brand: 'plain' },
      joined: 'is [REDACTED]',
      page: 'page-000002',
      key: 'key-000001',
      token: 'red',
    });
    t.strictSame(proxy.records('message')[0].facts, { a: '[REDACTED]', to: 'them' });
    await proxy.close();
    t.strictSame(readFileSync(captureFile(proxy.capture), 'utf8').match(/.{0,40}zq\d/g), null);
  });
}

t.test('a mistake is refused with its file, its line and the nearest word', async (t) => {
  const mistakes = [
    ['request.body.order', 'request.body.[order', /order/],
    ['request.body.order', 'requst.body.order', /did you mean "request"/],
    ['request.body.order', 'request.bdy.order', /did you mean "body"/],
    ['request.body.order', 'lenght(request.body)', /did you mean "length"/],
    ['request.segments[1]', 'request.segments[', /session/],
    ['request.segments[1]', 'response.body.id', /placed before it has a reply/],
    ['message.order', 'mesage.order', /did you mean "message"/],
    ['id: poll', 'id: charge', /duplicate.*"charge"/],
    [
      '      facts: { order: message.order }',
      '    - { id: paid, match: { message: {} } }',
      /duplicate.*"paid"/,
    ],
    ['match: { label: charge }', 'match: { label: chrage }', /did you mean "charge"/],
    ['match: { label: charge }', 'match: { label: S1 }', /unknown label "S1"/],
    ['{ label: charge, injected', '{ label: charges, injected', /did you mean "charge"/],
    [
      'match: { label: charge }, action: reset, stage: response',
      'match: { event: payd }, action: drop',
      /did you mean "paid"/,
    ],
    ['error, facts: { key:', 'error, facts: { kye:', /did you mean "key"/],
    ['{ label: charge, facts', '{ label: poll, facts', /"key"/],
    ['headers."idempotency-key"', 'headers.idempotency-key', /double quotes/],
    ['background:', 'backgrund:', /did you mean "background"/],
  ];
  for (const [right, wrong, cause] of mistakes) {
    const line = shopText.split('\n').findIndex((text) => text.includes(right)) + 1;
    const profile = fileOf(shopText.replace(right, wrong));
    const refusal = await proxyTo(t, undefined, { profile }).then(
      () => 'accepted',
      ({ message }) => message,
    );
    t.match(refusal, `p.yaml:${line}:`, wrong);
    t.match(refusal, cause, wrong);
  }
  const broken = fileOf(shopText.replace('label: charge', 'label: chrage'));
  t.match(await cli(['check', broken]), { code: 2, stderr: /p\.yaml:\d+:.*"charge"/ });
  t.match(await cli(['serve', '--profile', 'opencod']), { code: 2, stderr: /"opencode"/ });
});

t.test('the control API refuses what the profile does not know', async (t) => {
  const proxy = await shopProxy(t);
  for (const [method, path, body, word] of [
    ['GET', '/wait?type=request&after=0&timeout=1&label=chrage', undefined, 'charge'],
    ['POST', '/rules', { id: 'r', match: { label: 'chrage' }, action: 'fail' }, 'charge'],
    ['POST', '/attempts', expecting([{ label: 'charge', facts: { kye: 1 } }]), 'key'],
  ])
    t.match(await proxy.api(method, path, body), {
      status: 400,
      json: { message: `did you mean "${word}"` },
    });
});

t.test(
  'an expression that fails gives no fact, says so, and leaves the traffic alone',
  async (t) => {
    const facts = {
      size: 'length(request.body.items)',
      back: 'length(response.body.items)',
      how: 'request.method',
    };
    const profile = fileOf({
      profile: { name: 'echo', labels: [{ id: 'put', match: { path: '/put' }, facts }] },
    });
    const upstream = await httpUpstream(t, (_request, response, body) =>
      response.setHeader('content-type', 'application/json').end(body),
    );
    const proxy = await proxyTo(t, upstream, { profile });
    const bodies = ['{"items":[1,2]}', '{"items":7}', '{"items":'];
    const summary = await during(proxy, {}, async () => {
      for (const body of bodies)
        t.match(await post(proxy, '/put', body), { status: 200, text: body });
    });
    t.equal(summary.injected, false);
    t.strictSame(
      summary.steps.map((step) => step.facts),
      [{ size: 2, how: 'POST', back: 2 }, { how: 'POST' }, { how: 'POST' }],
    );
    t.match(proxy.records('request')[1].factProblems, { size: /length/ });
    t.match(proxy.records('response')[1].factProblems, { back: /length/ });
  },
);

t.test('a request that no label can match is not kept waiting for its body', async (t) => {
  const server = http.createServer((request, response) =>
    request.once('data', () => response.end('early')),
  );
  const proxy = await proxyTo(t, await listening(t, server), { profile: SHOP });
  const head =
    'POST /upload HTTP/1.1\r\nhost: shop\r\ncontent-type: application/json\r\ncontent-length: 99';
  await rawSocket(t, proxy.proxy, `${head}\r\n\r\n{"half":`).until('early');
  const { label, facts } = await proxy.wait({ type: 'request' });
  t.strictSame([label ?? null, facts], [null, {}]);
});
