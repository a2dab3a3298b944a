import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { rawSocket, send } from './support/clients.js';
import { captureFile, cli, proxyTo, recordsOf, scratch, spawnProxy } from './support/proxy.js';
import { httpUpstream, sendJson } from './support/servers.js';
import { spawnTap } from './support/taps.js';

const JSON_TYPE = { 'content-type': 'application/json' };

async function httpProxy(t, handle = (_request, response) => sendJson(response, {}), options = {}) {
  const upstream = await httpUpstream(t, handle);
  const proxy = await proxyTo(t, upstream, { profile: 'http', ...options });
  /** Sends a request such as `POST /users`, and adds its line in the capture to the reply. */
  proxy.call = async (request, json, headers) => {
    const [method, path] = request.split(' ');
    const body = json === undefined ? undefined : JSON.stringify(json);
    headers = { ...(body && JSON_TYPE), ...headers };
    const reply = await send(proxy.proxy, path, { method, body, headers });
    return { ...reply, line: proxy.records('request').at(-1) };
  };
  return Object.assign(proxy, { upstream });
}

const rpc = (method, params, id = 1) => ({ jsonrpc: '2.0', id, method, params });
const notification = (method, params) => ({ jsonrpc: '2.0', method, params });
const persisted = (sha256Hash) => ({ extensions: { persistedQuery: { version: 1, sha256Hash } } });
const search = (parameters) => `GET /api?${new URLSearchParams(parameters)}`;

function sendEvents(response, events) {
  const texts = events.map((data) => (typeof data === 'string' ? data : JSON.stringify(data)));
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(texts.map((text) => `data: ${text}\n\n`).join(''));
}

t.test('each request gets a name, its API, and whether it is a write', async (t) => {
  const proxy = await httpProxy(t);
  const prompt = { model: 'm', messages: [] };
  const two = 'query Cart { cart } fragment F on T { a } mutation Pay { pay }';
  const cases = [
    ['GET /users/42?page=2', undefined, 'GET /users/*'],
    ['PUT /users/42', {}, 'PUT /users/*'],
    ['DELETE /users/42', undefined, 'DELETE /users/*'],
    ['PATCH /users/42', {}, 'PATCH /users/* | write'],
    ['POST /v1/charges/ch_1/refund', {}, 'POST /v1/charges/*/refund | write'],
    ['POST /a/v1/chat/completions', prompt, 'POST /a/v1/chat/completions | openai-chat'],
    ['POST /v1/responses', { model: 'm', input: 'hi' }, 'POST /v1/responses | openai-responses'],
    ['POST /v1/embeddings', { input: 'hi' }, 'POST /v1/embeddings | openai-embeddings'],
    ['POST /a/v1/messages', prompt, 'POST /a/v1/messages | anthropic'],
    ['POST /models/g-2.5:generateContent', {}, 'POST /models/*:generateContent | gemini'],
    ['POST /surveys/7/responses', { answer: 1 }, 'POST /surveys/*/responses | write'],
    ['POST /rooms/7/messages', { text: 'hi' }, 'POST /rooms/*/messages | write'],
    ['POST /', rpc('eth_call'), 'eth_call | json-rpc'],
    ['POST /', [rpc('a'), rpc('b'), rpc('a')], 'a+b | json-rpc'],
    ['POST /', rpc('a\u001b[2J\nb'), 'a_[2J_b | json-rpc'],
    ['POST /x', rpc('resources/read'), 'resources/read | mcp'],
    ['POST /x', rpc('tools/call', { name: 'pay' }), 'tools/call pay | mcp | write'],
    ['POST /x', { query: '# mutation\n{ me { id } }' }, 'query me | graphql'],
    ['POST /x', { query: 'mutation { pay(to: "}") }' }, 'mutation pay | graphql | write'],
    ['POST /x', { query: two, operationName: 'Cart' }, 'Cart | graphql'],
    ['POST /x', { query: two, operationName: 'Pay' }, 'Pay | graphql | write'],
    ['POST /x', [{ query: 'query A{a}' }, { query: 'mutation B{b}' }], 'A+B | graphql | write'],
    [search({ query: 'query Cart { cart }' }), undefined, 'Cart | graphql'],
    [
      search({ operationName: 'Cart', extensions: JSON.stringify(persisted('c').extensions) }),
      undefined,
      'Cart | graphql',
    ],
    [search({ query: 'query logs' }), undefined, 'GET /api'],
    ['POST /x', { query: 'SELECT 1' }, 'POST /x | write'],
    ['POST /x', { query: '{a'.repeat(50_000) }, 'POST /x | write'],
    ['POST /x', [], 'POST /x | write'],
    ['POST /x', null, 'POST /x | write'],
  ];
  for (const [request, body, expected] of cases) {
    const { label, facts } = (await proxy.call(request, body)).line;
    t.equal([label, facts.api, facts.write && 'write'].filter(Boolean).join(' | '), expected);
  }
});

t.test('a persisted mutation is a write once its document has been seen', async (t) => {
  const proxy = await httpProxy(t);
  const call = { operationName: 'Pay', ...persisted('abc') };
  for (const body of [call, { ...call, query: 'mutation Pay { pay }' }, call])
    await proxy.call('POST /graphql', body);
  t.strictSame(
    proxy.records('request').map(({ label, facts }) => `${label} ${facts.write}`),
    ['Pay false', 'Pay true', 'Pay true'],
  );
});

t.test('a credential in the path does not reach the name', async (t) => {
  const proxy = await httpProxy(t);
  const secret = 'xKqzWvRtYpLmNbGh';
  const headers = { authorization: `Bearer ${secret}` };
  t.equal((await proxy.call(`GET /keys/${secret}`, undefined, headers)).line.label, 'GET /keys/*');
  t.notMatch(readFileSync(captureFile(proxy.capture), 'utf8'), secret);
});

t.test('a body that cannot name its step is not waited for', async (t) => {
  const proxy = await httpProxy(t);
  const heads = [
    'POST /a HTTP/1.1\r\ncontent-type: text/csv\r\ncontent-length: 9',
    'PUT /b HTTP/1.1\r\ncontent-type: application/json\r\ncontent-length: 9',
    'POST /c HTTP/1.1\r\ncontent-type: application/json\r\ncontent-length: 9000000',
    'POST /d HTTP/1.1\r\ncontent-type: application/json\r\ntransfer-encoding: chunked',
    'POST /graphql HTTP/1.1\r\ncontent-type: multipart/form-data\r\ncontent-length: 9',
    'POST /chat/completions HTTP/1.1\r\ncontent-type: application/json\r\ncontent-length: 9',
  ];
  for (const head of heads) {
    rawSocket(t, proxy.proxy, `${head}\r\nhost: x\r\n\r\n`);
    const label = head.split(' ', 2).join(' ');
    await t.resolves(proxy.wait({ type: 'request', label }), label);
  }
});

t.test('a rule can match both the name and the body', async (t) => {
  const proxy = await httpProxy(t);
  const match = { label: 'POST /chat/completions', body: { model: 'large' } };
  await proxy.arm({ match, action: 'fail' });
  t.equal((await proxy.call(match.label, { model: 'small' })).status, 200);
  t.equal((await proxy.call(match.label, { model: 'large' })).status, 503);
});

t.test('past the limit, requests share one name and the verdict is INSUFFICIENT', async (t) => {
  const proxy = await httpProxy(t);
  const requests = Array.from({ length: 2000 }, (_, at) => {
    const word = at.toString().replace(/\d/g, (digit) => 'ghijklmnop'[digit]);
    return `GET /${word} HTTP/1.1\r\nhost: x\r\n\r\n`;
  });
  rawSocket(t, proxy.proxy, requests.join(''));
  await proxy.wait({ type: 'response', label: 'GET /hppp', timeout: '60s' });
  const scenario = { id: 's', expect: { any: [{ label: 'GET /new' }] } };
  await proxy.api('POST', '/attempts', { id: 'a', scenario });
  t.equal((await proxy.call('GET /new')).line.label, '(other)');
  t.equal((await proxy.call('GET /g')).line.label, 'GET /g');
  const { verdict } = (await proxy.api('POST', '/attempts/a/end')).json;
  t.match(verdict, { result: 'INSUFFICIENT', reasons: [/limit of 2000 step names/] });
});

t.test("a fail rule answers with the service's own error body", async (t) => {
  const proxy = await httpProxy(t);
  await proxy.arm({ action: 'fail', status: 429, message: 'no' });
  const bodyOf = async (...request) => JSON.parse((await proxy.call(...request)).text);
  t.strictSame(await bodyOf('POST /v1/chat/completions', {}), {
    error: { message: 'no', type: 'requests', param: null, code: 'rate_limit_exceeded' },
  });
  t.strictSame(await bodyOf('POST /v1/messages', {}, { 'anthropic-version': '2023-06-01' }), {
    type: 'error',
    error: { type: 'rate_limit_error', message: 'no' },
  });
  t.strictSame(await bodyOf('POST /models/m:generateContent', {}), {
    error: { code: 429, message: 'no', status: 'RESOURCE_EXHAUSTED' },
  });
  t.strictSame(await bodyOf('POST /', rpc('sum', [], 'x')), {
    jsonrpc: '2.0',
    id: 'x',
    error: { code: -32603, message: 'no' },
  });
  t.strictSame(await bodyOf('POST /', { query: '{ a }' }), { errors: [{ message: 'no' }] });
  t.strictSame(await bodyOf('GET /'), { error: { status: 429, message: 'no' } });
});

t.test("a stream's messages get their kinds", async (t) => {
  const proxy = await httpProxy(t, (_request, response, body) =>
    sendEvents(response, JSON.parse(body).events),
  );
  const chunk = (delta, finish_reason = null) => ({ choices: [{ delta, finish_reason }] });
  const parts = (part, finishReason) => ({
    candidates: [{ content: { parts: [part] }, finishReason }],
  });
  const streams = {
    '/chat/completions': [
      [chunk({ role: 'assistant', content: '' }), undefined],
      [chunk({ content: 'a' }), 'text'],
      [chunk({ tool_calls: [{}] }), 'tool-call'],
      [chunk({}, 'stop'), 'finish'],
      [{ choices: [], usage: {} }, undefined],
      [{ error: {} }, 'error'],
      ['[DONE]', 'done'],
    ],
    '/responses': [
      [{ type: 'response.created' }, undefined],
      [{ type: 'response.output_text.delta' }, 'text'],
      [{ type: 'response.output_item.added', item: { type: 'function_call' } }, 'tool-call'],
      [{ type: 'response.failed' }, 'error'],
      [{ type: 'response.completed' }, 'finish'],
    ],
    '/messages': [
      [{ type: 'ping' }, 'heartbeat'],
      [{ type: 'content_block_delta', delta: { type: 'text_delta' } }, 'text'],
      [{ type: 'content_block_start', content_block: { type: 'tool_use' } }, 'tool-call'],
      [{ type: 'message_delta', delta: { stop_reason: 'end_turn' } }, 'finish'],
      [{ type: 'message_stop' }, 'done'],
    ],
    '/m:streamGenerateContent': [
      [parts({ text: 'a' }), 'text'],
      [parts({ functionCall: {} }), 'tool-call'],
      [parts({ text: 'b' }, 'STOP'), 'finish'],
    ],
    '/plain': [
      [chunk({ content: 'a' }), undefined],
      [{ done: true }, 'done'],
    ],
  };
  for (const [path, pairs] of Object.entries(streams)) {
    const events = pairs.map(([event]) => event);
    await proxy.call(`POST ${path}`, { model: 'm', messages: [], events });
    t.strictSame(
      proxy.records('message').flatMap((line) => (line.path === path ? [line.kind] : [])),
      pairs.map(([, kind]) => kind),
      path,
    );
  }
});

const tools = [
  { name: 'read', annotations: { readOnlyHint: true } },
  { name: 'set', annotations: { idempotentHint: true } },
  { name: 'pay', annotations: { readOnlyHint: false } },
];
const toolList = { jsonrpc: '2.0', id: 1, result: { tools } };
const writesOf = (proxy) =>
  proxy.records('request').flatMap(({ label, facts }) => (facts.write ? [label] : []));

for (const [form, list, answer] of [
  ['JSON', ['POST /mcp', rpc('tools/list')], (response) => sendJson(response, toolList)],
  ['a stream', ['POST /mcp', rpc('tools/list')], (response) => sendEvents(response, [toolList])],
  [
    'the older stream',
    ['GET /sse', undefined, { accept: 'text/event-stream' }],
    (response) => sendEvents(response, [toolList]),
  ],
]) {
  t.test(`MCP tools that are listed as safe in ${form} are not writes`, async (t) => {
    const proxy = await httpProxy(t, (_request, response) => answer(response));
    await proxy.call(...list);
    for (const name of ['read', 'set', 'pay', 'unlisted'])
      await proxy.call('POST /mcp', rpc('tools/call', { name }));
    t.strictSame(writesOf(proxy), ['tools/call pay', 'tools/call unlisted']);
  });
}

t.test("a scenario ignores MCP's notifications, pings and standing stream", async (t) => {
  const proxy = await httpProxy(t);
  const session = { 'mcp-session-id': 's' };
  const scenario = { id: 's', expect: { any: [{ label: 'tools/call pay', result: 'ok' }] } };
  await proxy.api('POST', '/attempts', { id: 'a', scenario });
  await proxy.call('POST /x', notification('notifications/initialized'), session);
  await proxy.call('GET /x', undefined, { ...session, accept: 'text/event-stream' });
  await proxy.call('POST /x', rpc('ping'), session);
  await proxy.call('POST /x', { jsonrpc: '2.0', id: 9, result: {} }, session);
  await proxy.call('POST /x', rpc('tools/call', { name: 'pay' }), session);
  t.equal((await proxy.api('POST', '/attempts/a/end')).json.verdict.result, 'PASS');
  t.strictSame(writesOf(proxy), ['tools/call pay']);
});

t.test('a JSON-RPC error with status 200 is a failed step', async (t) => {
  const error = { code: -32601, message: 'unknown' };
  const proxy = await httpProxy(t, (_request, response) => sendJson(response, { id: 1, error }));
  await proxy.api('POST', '/attempts', { id: 'a' });
  await proxy.call('POST /', rpc('sum'));
  t.equal((await proxy.api('POST', '/attempts/a/end')).json.notation, 'sum:error');
  t.strictSame(proxy.records('response')[0].rpcError, error);
});

t.test('a held MCP call ends when its own session cancels it', async (t) => {
  const proxy = await httpProxy(t);
  await proxy.arm({ match: { label: 'tools/call pay' }, action: 'hold-until-timeout' });
  const body = JSON.stringify(rpc('tools/call', { name: 'pay' }, 7));
  const head = `POST /mcp HTTP/1.1\r\nhost: x\r\nmcp-session-id: a\r\ncontent-length: ${body.length}`;
  const held = rawSocket(t, proxy.proxy, `${head}\r\n\r\n${body}`);
  await proxy.wait({ type: 'fault' });
  const cancel = (session, requestId) =>
    proxy.call('POST /mcp', notification('notifications/cancelled', { requestId }), {
      'mcp-session-id': session,
    });
  const endings = () => proxy.records('response').filter(({ injected }) => injected);
  await cancel('b', 7);
  await cancel('a', 8);
  t.strictSame(endings(), []);
  await cancel('a', 7);
  t.match(endings(), [{ label: 'tools/call pay', outcome: 'client-abort' }]);
  t.equal(held.ended, false, 'its connection is left open');
});

t.test('faultline stdio names MCP calls, and learns which tools are safe', async (t) => {
  const server = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const { id } = JSON.parse(line);
    if (id) console.log(JSON.stringify({ ...${JSON.stringify(toolList)}, id }));
  })`;
  const captures = scratch();
  const flags = ['--profile', 'http', '--captures', captures];
  const tap = spawnTap(t, flags, [process.execPath, '-e', server]);
  tap.send(rpc('tools/list'));
  await tap.stdout.until('\n');
  tap.send(notification('notifications/initialized'));
  tap.send(rpc('tools/call', { name: 'read' }, 2));
  tap.send(rpc('tools/call', { name: 'pay' }, 3));
  tap.child.stdin.end();
  t.equal(await tap.exited, 0);
  const requests = recordsOf(join(captures, readdirSync(captures)[0]), 'request');
  t.strictSame(
    requests.map(({ label, facts }) => `${label} ${facts.write}`),
    ['tools/list false', 'tools/call read false', 'tools/call pay true'],
  );
});

const RETRY = `
profile: http
scenarios:
  - id: retry
    rules: [{ id: once, match: { label: GET /users/* }, action: fail, times: 1 }]
    expect:
      any:
        - { label: GET /users/*, result: error }
        - { label: GET /users/*, result: ok }
        - { label: POST /users, facts: { write: true } }
`;

t.test('step names work in scenarios, the notation, reports and a replay', async (t) => {
  const rules = [scratch({ 'retry.yaml': RETRY })];
  const proxy = await httpProxy(t, undefined, { profile: undefined, rules, bodies: 'full' });
  await proxy.api('POST', '/attempts', { id: 'a', scenario: 'retry' });
  for (const request of ['GET /users/1', 'GET /users/1', 'POST /users']) await proxy.call(request);
  const { notation, verdict } = (await proxy.api('POST', '/attempts/a/end')).json;
  t.equal(notation, '(GET /users/*)*:error (GET /users/*) POST /users');
  t.equal(verdict.result, 'PASS');
  const shown = [(await proxy.api('GET', '/rules')).text, (await proxy.api('GET', '/')).text];
  await proxy.close();
  shown.push(readFileSync(captureFile(proxy.capture), 'utf8'));
  for (const format of ['md', 'json', 'html']) {
    const { code, stdout } = await cli(['report', proxy.capture, '--format', format]);
    t.match([code, stdout], [0, /POST \/users/], format);
    shown.push(stdout);
  }
  t.strictSame(shown.join().match(/.{0,20}(opencode|\bT3\b).{0,20}/gi), null);

  const replay = await spawnProxy(t, [proxy.capture], { command: 'replay' });
  t.equal((await send(replay.proxy, '/users', { method: 'POST' })).text, '{}');
  t.equal(replay.records('request')[0].label, 'POST /users');
});

t.test('a name that no request can have is refused, with the right one', async (t) => {
  const proxy = await httpProxy(t);
  const arm = (match) => proxy.arm({ match, action: 'delay', duration: '1ms' });
  await t.rejects(arm({ label: 'get /users/42' }), /write \\"GET \/users\/\*/);
  await t.rejects(arm({ label: '/users' }), /starts with its method/);
  await t.resolves(arm({ event: 'next' }), 'an event name is not taken for a misspelt kind');
});

t.test('a declared profile can extend http', async (t) => {
  const profile = `
profile:
  name: shop
  extends: http
  labels:
    - { id: ask, match: { path: /chat/completions }, facts: { model: request.body.model } }
    - { id: search, match: { path: /search }, facts: { write: '\`false\`' } }
`;
  const rules = [scratch({ 'shop.yaml': profile, 'retry.yaml': RETRY })];
  const proxy = await httpProxy(t, undefined, { profile: undefined, rules });
  await proxy.arm({ match: { label: 'ask' }, action: 'fail', status: 500 });
  t.match((await proxy.call('POST /chat/completions', { model: 'm' })).text, 'server_error');
  await proxy.call('POST /search', {});
  await proxy.call('POST /orders/7', {});
  t.strictSame(
    proxy.records('request').map(({ label, facts }) => [label, facts]),
    [
      ['ask', { api: 'openai-chat', write: false, model: 'm' }],
      ['search', { write: false }],
      ['POST /orders/*', { write: true }],
    ],
  );
});

t.test("a user's own profile named http shadows the shipped one", async (t) => {
  const own = `
profile: { name: http, labels: [{ id: home, match: { path: / }, facts: { q: request.query.q } }] }
scenarios: [{ id: s, expect: { any: [{ label: home, facts: { q: a } }] } }]
`;
  const file = join(scratch({ 'own.yaml': own }), 'own.yaml');
  const proxy = await httpProxy(t, undefined, { rules: [file], bodies: 'full' });
  t.equal((await proxy.call('GET /')).line.label, 'home');
  t.equal((await proxy.call('GET /other')).line.label, undefined);
  await proxy.close();
  const recorded = readFileSync(captureFile(proxy.capture), 'utf8');
  t.match(recorded, '"declared":true,');
  // An older release wrote the same capture without that field.
  for (const text of [recorded, recorded.replace('"declared":true,', '')]) {
    writeFileSync(captureFile(proxy.capture), text);
    t.match((await cli(['replay', proxy.capture])).stderr, /profile http; give it with --profile/);
    t.notMatch((await cli(['report', proxy.capture, '--rules', file])).stderr, /own\.yaml/);
  }
});
