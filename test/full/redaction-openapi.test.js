import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { send } from '../support/clients.js';
import { cli, proxyToMock } from '../support/proxy.js';
import { realOpenCode } from '../support/real.js';
import { sendJson } from '../support/servers.js';

/** Model-labelled from the two documents, apart from the product's own vocabulary. */
const ANYWHERE =
  /(^|\.)(apiKey|client_?secret|token|ticket|password|access|refresh|value\.key|(env|environment|variables|\w*headers)\.\*)$/i;
const ON_LOGIN_ROUTES = /^(key|code|oauthState|(answer|inputs|metadata)\.\*)$/;
const isCredential = (route, position) =>
  ANYWHERE.test(position) ||
  (/auth|connect|pair|integration/.test(route) && ON_LOGIN_ROUTES.test(position)) ||
  /^(all|providers)\.key$/.test(position);

/** Fields that the schemas leave open, with what people put there. */
const OPEN = {
  settings: { apiKey: '@@', api_keys: { a: '@@' }, tls: { key: '@@' } },
  options: { apiKey: '@@', headers: { 'X-Team': '@@' } },
};
const COMMAND = ['srv', '--api-key', '@@', '-e', 'GITHUB_TOKEN=@@'];

/** One small document for each credential position, with `@@` there. */
function* plantings(api, route, schema, path = [], seen = []) {
  if (typeof schema !== 'object') return;
  const inner = (child, steps = path, refs = seen) => plantings(api, route, child, steps, refs);
  if (schema.$ref) {
    const target = api.components.schemas[schema.$ref.split('/').at(-1)];
    if (!seen.includes(schema.$ref)) yield* inner(target, path, [...seen, schema.$ref]);
    return;
  }
  for (const each of schema.anyOf ?? schema.oneOf ?? schema.allOf ?? []) yield* inner(each);
  const fields = { ...schema.properties, '*': schema.additionalProperties };
  for (const [name, child] of Object.entries(fields))
    for (const value of inner(child, [...path, name])) yield { [name.replace('*', 'any')]: value };
  const name = path.at(-1);
  if (schema.items?.type === 'string') {
    if (name === 'command' || name === 'args') yield COMMAND;
  } else for (const value of inner(schema.items)) yield [value];
  if (schema.type === 'object' && Object.hasOwn(OPEN, name)) yield OPEN[name];
  if (schema.type === 'string' && !schema.enum && isCredential(route, path.join('.'))) yield '@@';
}

for (const [generation, location] of [
  [1, '/doc'],
  [2, '/openapi.json'],
]) {
  t.test(`no credential position of OpenCode ${generation}.x reaches an output`, async (t) => {
    const { opencode } = await realOpenCode(t, generation);
    const api = await (await fetch(opencode.url + location, { headers: opencode.headers })).json();
    const { proxy, upstream } = await proxyToMock(t, { bodies: 'full' });
    const planted = [];
    for (const [route, operations] of Object.entries(api.paths)) {
      const plant = (text) =>
        text.replaceAll('@@', () => `zq${planted.push(`${route} ${text}`) - 1}z`);
      for (const [method, { requestBody, responses, parameters = [] }] of Object.entries(
        operations,
      )) {
        const query = parameters.some(({ name }) => name === 'ticket') ? '?ticket=@@' : '';
        const path = plant(route.replace('{code}', '@@').replace(/\{\w+\}/g, 'x') + query);
        const exchange = (body, reply) => {
          upstream.override = (_request, response) => (reply(response), true);
          const headers = { 'content-type': 'application/json' };
          return send(proxy.proxy, path, { method: method.toUpperCase(), headers, body });
        };
        if (path.includes('zq')) await exchange(undefined, (response) => response.end());
        for (const message of [requestBody, ...Object.values(responses)]) {
          for (const [type, { schema }] of Object.entries(message?.content ?? {})) {
            const texts = new Set([...plantings(api, route, schema)].map((v) => JSON.stringify(v)));
            for (const text of [...texts].map(plant)) {
              await exchange(message === requestBody ? text : undefined, (response) => {
                if (message === requestBody) sendJson(response, {});
                else if (type !== 'text/event-stream') sendJson(response, JSON.parse(text));
                else response.writeHead(200, { 'content-type': type }).end(`data: ${text}\n\n`);
              });
            }
          }
        }
      }
    }
    const outputs = [(await proxy.api('GET', '/records')).text];
    await proxy.close();
    for (const command of [['report', '--format', 'html'], ['report'], ['export']]) {
      const { code, stdout, stderr } = await cli([...command, proxy.capture]);
      t.equal(code, 0, command.join(' '), { stderr });
      outputs.push(stdout);
    }
    for (const name of readdirSync(proxy.capture))
      outputs.push(readFileSync(join(proxy.capture, name), 'utf8'));
    t.ok(planted.length > 80, `${planted.length} values were planted`);
    // Base64 in the page could spell one by chance, but not as a word of its own.
    const found = [...outputs.join('\n').matchAll(/(?<![a-z\d+])zq(\d+)z\b/gi)];
    t.strictSame([...new Set(found.map(([, at]) => planted[at]))], []);
  });
}
