import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv/dist/2020.js';
import t from 'tap';
import { cli, manifestOf, proxyTo, recordsOf, scratch } from '../support/proxy.js';
import { realOpenCode, realT3, t3User } from '../support/real.js';

const SCENARIO = `
scenarios:
  - id: one-turn
    message: hello
    expect:
      any:
        steps: [{ label: P, result: ok, facts: { text: hello } }]
        events:
          - { event: turn-start, count: 1, facts: { depth: 0 } }
          - { event: turn-end, count: 1, facts: { outcome: succeeded } }
`;

t.setTimeout(600_000);
const fixture = await realOpenCode(t, 1);
const { opencode } = fixture;
// Two proxies in a row, one for each --bodies mode, let one start of T3 test both modes:
// user → front → T3 → proxy (facts) → witness (full) → OpenCode.
const witness = await proxyTo(t, opencode, { bodies: 'full' });
const rules = [join(scratch({ 'one.yaml': SCENARIO }), 'one.yaml')];
const proxy = await proxyTo(t, { url: witness.proxy }, { rules });
const server = await realT3(t, fixture, proxy.proxy);
const front = await proxyTo(t, server, { profile: 't3' });
const user = await t3User(t, server, front.proxy);

async function newThread(options) {
  const directory = fixture.newProject();
  const thread = await user.createThread(await user.createProject(directory));
  return { thread, attempt: await proxy.client.attempt({ directory, ...options }) };
}

const turnEventsOf = ({ id }) =>
  proxy
    .records('message')
    .filter(({ attempt, kind }) => attempt === id && kind?.startsWith('turn-'));

t.test('a turn shows P with its text, one start and one end, and passes', async (t) => {
  const { thread, attempt } = await newThread({ scenario: 'one-turn' });
  t.equal((await user.turn(thread, 'hello')).status, 'ready');
  t.equal(await user.savedReply(thread), 'Done.');
  const { sequence, steps, verdict } = await attempt.end();
  t.strictSame(sequence, ['P']);
  t.equal(steps.find(({ label }) => label === 'P').facts.text, 'hello');
  t.strictSame(
    turnEventsOf(attempt).map(({ kind }) => kind),
    ['turn-start', 'turn-end'],
  );
  t.strictSame(verdict, { result: 'PASS', reasons: [] });
  t.strictSame(
    proxy.records('request').filter(({ label }) => !label),
    [],
    'every request from T3 has a label',
  );
});

t.test('the proxy in front of T3 has a transcript of that turn, with no bodies', async (t) => {
  const lines = front.records('message');
  const exits = lines.filter(({ facts }) => facts.frame === 'Exit' && facts.command);
  t.strictSame(
    exits.map(({ event, facts }) => `${event} ${facts.command} ${facts.result}`),
    ['project.create', 'thread.create', 'thread.turn.start'].map(
      (command) => `orchestration.dispatchCommand ${command} success`,
    ),
  );
  const statuses = lines.flatMap(({ facts }) => facts.status ?? []);
  t.strictSame(statuses.slice(-2), ['running', 'ready']);
  t.strictSame(
    lines.filter(({ event, body }) => !event.includes('.') || body),
    [],
  );
});

t.test('Stop is an interrupt, and the turn ends once', async (t) => {
  const { thread, attempt } = await newThread();
  const slow = fixture.model.slowMessage();
  t.teardown(slow.finish);
  const ended = user.turn(thread, slow.text);
  await attempt.wait({ type: 'message', event: 'turn-start', timeout: '60s' });
  await user.stop(thread);
  await ended;
  await attempt.wait({ type: 'message', event: 'turn-end', timeout: '60s' });
  await attempt.wait({ type: 'request', label: 'interrupt', timeout: '60s' });
  await attempt.end();
  t.strictSame(
    turnEventsOf(attempt).map(({ kind, facts }) => facts.outcome ?? kind),
    ['turn-start', 'interrupted'],
  );
});

t.test('turn-end-lost fires, and is tagged', async (t) => {
  const { thread, attempt } = await newThread({ rules: ['turn-end-lost'] });
  await user.send(thread, 'hello');
  await attempt.wait({ type: 'message', event: 'session.idle', timeout: '60s' });
  t.strictSame((await attempt.end()).rules.fired, ['turn-end-lost']);
  t.strictSame(
    turnEventsOf(attempt).map(({ kind, origin, rule, delivered }) => [
      kind,
      origin,
      rule,
      delivered,
    ]),
    [
      ['turn-start', 'native OpenCode', undefined, undefined],
      ['turn-end', 'HARNESS / injected', 'turn-end-lost', false],
    ],
  );
});

t.test('fail answers each operation with an error that its OpenAPI declares', async (t) => {
  const reply = await fetch(`${opencode.url}/doc`, { headers: opencode.headers });
  const { paths, components } = await reply.json();
  const ajv = new Ajv({ strict: false }).addSchema({ components }, 'doc');
  const failing = await proxyTo(t, opencode);
  const wrong = [];
  let tried = 0;
  for (const status of [400, 403, 404, 409, 500]) {
    const rule = { id: 'r', match: { path: '/**' }, action: 'fail', status };
    const attempt = await failing.client.attempt({ rules: [rule] });
    for (const [path, operations] of Object.entries(paths)) {
      for (const [method, { responses }] of Object.entries(operations)) {
        const schema = responses[status]?.content?.['application/json'].schema;
        if (!schema || path.startsWith('/api/')) continue;
        const url = failing.proxy + path.replaceAll(/\{\w+\}/g, 'ses_x');
        const body = await (await fetch(url, { method: method.toUpperCase() })).json();
        const fits = ({ $ref }) => ajv.validate(`doc${$ref}`, body);
        if (!(schema.anyOf ?? [schema]).some(fits)) wrong.push(`${status} ${method} ${path}`);
        tried++;
      }
    }
    await attempt.end();
  }
  t.strictSame(wrong, []);
  t.ok(tried > 100);
});

t.test('the captures have the version, are whole, and hold no secret', async (t) => {
  const headers = { authorization: `Bearer ${server.token}` };
  const traded = await fetch(`${front.proxy}/api/auth/websocket-ticket`, {
    method: 'POST',
    headers,
  });
  const { ticket } = await traded.json();
  user.close();
  await server.close();
  const { password, apiKey, providerHeader } = opencode;
  const basic = opencode.headers.authorization.split(' ')[1];
  const secrets = [password, basic, apiKey, providerHeader, server.token, ticket];
  for (const each of [front, proxy, witness]) {
    await each.close();
    const files = readdirSync(each.capture).map((name) => readFileSync(join(each.capture, name)));
    t.strictSame(
      secrets.filter((secret) => files.some((file) => file.includes(secret))),
      [],
    );
    t.equal((await cli(['verify', each.capture])).code, 0);
  }
  for (const { capture } of [proxy, witness])
    t.equal(manifestOf(capture).opencodeVersion, '1.18.34');
  const { body } = recordsOf(witness.capture, 'response').find(({ body }) => body?.all);
  t.match(body.all[0].options, { apiKey: '[REDACTED]', headers: { 'x-tenant': '[REDACTED]' } });
});
