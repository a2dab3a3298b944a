// The errors that the `http` profile makes up must be ones that each service's own SDK understands.
// Every SDK here talks only to a loopback mock, through the proxy.
import t from 'tap';
import { proxyTo } from '../support/proxy.js';
import { sdkLoader } from '../support/sdks.js';
import { httpUpstream } from '../support/servers.js';

t.setTimeout(300_000);
const load = await sdkLoader();
const { default: OpenAI } = await load('openai');
const { default: Anthropic } = await load('@anthropic-ai/sdk');
const ai = await load('ai');
const { createOpenAI } = await load('@ai-sdk/openai');
const google = await load('@google/genai');
const mcp = (path) => load(`@modelcontextprotocol/sdk/${path}.js`);

const model = 'm';
const messages = [{ role: 'user', content: 'hi' }];
const settings = (baseURL) => ({ baseURL, apiKey: 'unused', maxRetries: 0 });
const openAi = (url) => new OpenAI(settings(url));
const anthropic = (url) => new Anthropic(settings(url));
const gemini = (baseUrl) =>
  new google.GoogleGenAI({ apiKey: 'unused', vertexai: false, httpOptions: { baseUrl } }).models;
const aiCall = (url, api) => ({
  model: createOpenAI(settings(url))[api](model),
  messages,
  maxRetries: 0,
  onError() {},
});

/** The one piece of text that the mock streams for each path. */
const TEXT_EVENTS = {
  '/chat/completions': { choices: [{ index: 0, delta: { content: 'a' } }] },
  '/responses': { type: 'response.output_text.delta', item_id: 'i', delta: 'a' },
  '/v1/messages': { type: 'content_block_delta', delta: { type: 'text_delta', text: 'a' } },
  '/v1beta/models/m:streamGenerateContent': {
    candidates: [{ content: { parts: [{ text: 'a' }] } }],
  },
};

async function modelProxy(t) {
  const upstream = await httpUpstream(t, (request, response) => {
    const event = TEXT_EVENTS[request.url.split('?')[0]];
    const name = event.type ? `event: ${event.type}\n` : '';
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(`${name}data: ${JSON.stringify(event)}\n\n`);
  });
  return proxyTo(t, upstream, { profile: 'http' });
}

async function errorOf(action) {
  try {
    await action();
  } catch (error) {
    return error;
  }
  throw new Error('the SDK raised no error');
}

async function drain(stream) {
  const items = [];
  for await (const item of await stream) items.push(item);
  return items;
}

for (const [status, className, openAiType, anthropicType, googleStatus] of [
  [400, 'BadRequestError', 'invalid_request_error', 'invalid_request_error', 'INVALID_ARGUMENT'],
  [401, 'AuthenticationError', 'invalid_request_error', 'authentication_error', 'UNAUTHENTICATED'],
  [429, 'RateLimitError', 'requests', 'rate_limit_error', 'RESOURCE_EXHAUSTED'],
  [503, 'InternalServerError', 'server_error', 'api_error', 'UNAVAILABLE'],
]) {
  t.test(`each SDK raises its own error for a ${status}`, async (t) => {
    const proxy = await modelProxy(t);
    const url = proxy.proxy;
    await proxy.arm({ action: 'fail', status, message: 'Injected' });
    const raises = async (type, fields, action) => {
      const error = await errorOf(action);
      t.ok(error instanceof type, type.name);
      t.match(error, fields);
    };
    for (const action of [
      () => openAi(url).chat.completions.create({ model, messages }),
      () => openAi(url).responses.create({ model, input: 'hi' }),
      () => openAi(url).embeddings.create({ model, input: 'hi' }),
    ])
      await raises(OpenAI[className], { type: openAiType, message: `${status} Injected` }, action);
    await raises(Anthropic[className], { type: anthropicType }, () =>
      anthropic(url).messages.create({ model, messages, max_tokens: 9 }),
    );
    await raises(google.ApiError, { status, message: googleStatus }, () =>
      gemini(url).generateContent({ model, contents: 'hi' }),
    );
    // `data` is set only if the body fits the provider's schema for errors.
    await raises(
      ai.APICallError,
      { statusCode: status, data: { error: { type: openAiType } } },
      () => ai.generateText(aiCall(url, 'chat')),
    );
  });
}

/** Starts a proxy that follows each piece of text with the event that the capture gives for the API. */
async function injecting(t, api, which) {
  const proxy = await modelProxy(t);
  const { apis } = proxy.records('run.start')[0].vocabulary;
  const event = apis.find(({ id }) => id === api)[which];
  await proxy.arm({ match: { event: 'text' }, action: 'inject', ...event });
  return proxy.proxy;
}

const streamFromAnthropic = (url) =>
  anthropic(url).messages.create({ model, messages, max_tokens: 9, stream: true });

for (const [api, type, message, open] of [
  [
    'openai-chat',
    OpenAI.APIError,
    /server had an error/,
    (url) => openAi(url).chat.completions.create({ model, messages, stream: true }),
  ],
  [
    'openai-responses',
    OpenAI.APIError,
    /server had an error/,
    (url) => openAi(url).responses.create({ model, input: 'hi', stream: true }),
  ],
  ['anthropic', Anthropic.APIError, /overloaded_error/, streamFromAnthropic],
  [
    'gemini',
    google.ApiError,
    /UNAVAILABLE/,
    (url) => gemini(url).generateContentStream({ model, contents: 'hi' }),
  ],
]) {
  t.test(`the SDK raises its own error for the error event of ${api}`, async (t) => {
    const url = await injecting(t, api, 'streamError');
    const error = await errorOf(() => drain(open(url)));
    t.ok(error instanceof type, type.name);
    t.match(error.message, message);
  });
}

for (const api of ['chat', 'responses']) {
  t.test(`the ai package reports the error event of OpenAI's ${api}`, async (t) => {
    const url = await injecting(t, `openai-${api}`, 'streamError');
    const parts = await drain(ai.streamText(aiCall(url, api)).fullStream);
    const { error } = parts.findLast(({ type }) => type === 'error');
    t.notOk(ai.TypeValidationError.isInstance(error), 'the event fits its schema');
    t.match(JSON.stringify(error), /server had an error/);
  });
}

t.test("Anthropic's SDK skips the heartbeat", async (t) => {
  const url = await injecting(t, 'anthropic', 'heartbeat');
  t.strictSame(await drain(streamFromAnthropic(url)), [TEXT_EVENTS['/v1/messages']]);
});

for (const enableJsonResponse of [true, false]) {
  t.test(`MCP's SDK, with replies as ${enableJsonResponse ? 'JSON' : 'streams'}`, async (t) => {
    const { McpServer } = await mcp('server/mcp');
    const { StreamableHTTPServerTransport } = await mcp('server/streamableHttp');
    const { Client } = await mcp('client/index');
    const { StreamableHTTPClientTransport, StreamableHTTPError } =
      await mcp('client/streamableHttp');
    const { McpError, ErrorCode } = await mcp('types');

    const server = new McpServer({ name: 'server', version: '1' });
    server.registerTool('read', { annotations: { readOnlyHint: true } }, () => ({ content: [] }));
    server.registerTool('pay', {}, () => ({ content: [] }));
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: () => 'session',
      enableJsonResponse,
    });
    await server.connect(transport);
    const upstream = await httpUpstream(t, (request, response, body) =>
      transport.handleRequest(request, response, body.length > 0 ? JSON.parse(body) : undefined),
    );
    const proxy = await proxyTo(t, upstream, { profile: 'http' });
    const client = new Client({ name: 'client', version: '1' });
    t.teardown(() => Promise.all([client.close(), server.close()]));
    await client.connect(new StreamableHTTPClientTransport(new URL('/api', proxy.proxy)));
    await proxy.wait({ type: 'request', label: 'mcp-stream' });
    await client.listTools();
    for (const name of ['read', 'pay']) await client.callTool({ name });
    t.strictSame(
      proxy.records('request').map(({ label, facts }) => (facts.write ? `${label}!` : label)),
      [
        'initialize',
        'notifications/initialized',
        'mcp-stream',
        'tools/list',
        'tools/call read',
        'tools/call pay!',
      ],
    );

    const errorUnder = async (rule, options) => {
      await proxy.arm({ ...rule, match: { label: 'tools/call pay' }, times: 1 });
      return errorOf(() => client.callTool({ name: 'pay' }, undefined, options));
    };
    const overHttp = await errorUnder({ id: 'status', action: 'fail', status: 503 });
    t.strictSame([overHttp instanceof StreamableHTTPError, overHttp.code], [true, 503]);
    const overRpc = await errorUnder({ id: 'code', action: 'fail', code: -32602 });
    t.strictSame([overRpc instanceof McpError, overRpc.code], [true, ErrorCode.InvalidParams]);
    const late = await errorUnder({ id: 'hold', action: 'hold-until-timeout' }, { timeout: 500 });
    t.equal(late.code, ErrorCode.RequestTimeout);
    await proxy.wait({ type: 'response', label: 'notifications/cancelled' });
    t.match(
      proxy.records('response').find(({ rule }) => rule === 'hold'),
      { outcome: 'client-abort' },
    );
  });
}
