import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { limits } from '../dist/model/limits.js';
import { Secrets } from '../dist/redaction/secrets.js';
import { openStream, send } from './support/clients.js';
import { cli, proxyToMock, spawnProxy } from './support/proxy.js';
import { mockOpenCode, PROVIDER_HEADER, PROVIDER_KEY, sendJson } from './support/servers.js';

for (const bodies of ['facts', 'full']) {
  t.test(`no credential in a known position gets out, in ${bodies} mode`, async (t) => {
    const secrets = [PROVIDER_KEY, PROVIDER_HEADER];
    const secret = (name) => secrets[secrets.push(`${name}-${'zq9'.repeat(3)}`) - 1];
    const upstream = await mockOpenCode(t);
    const env = { FAULTLINE_TOKEN: secret('control'), GIVEN: secret('given') };
    const url = upstream.url.replace('//', `//opencode:${secret('userinfo')}@`);
    const proxy = await spawnProxy(
      t,
      [
        '--upstream',
        url,
        '--bodies',
        bodies,
        '--secret-env',
        'GIVEN',
        '--meta',
        `apiKey=${secret('meta')}`,
      ],
      { env },
    );
    const outputs = [];
    const api = async (...call) =>
      outputs.push(
        (
          await proxy.api(call[0], call[1], call[2], {
            authorization: `Bearer ${env.FAULTLINE_TOKEN}`,
          })
        ).text,
      );
    const exchange = (method, path, { sent, reply = {}, headers, replyHeaders = {} } = {}) => {
      upstream.override = (_request, response) => (
        response.setHeaders(new Map(Object.entries(replyHeaders))),
        sendJson(response, reply),
        true
      );
      return send(proxy.proxy, path, {
        method,
        headers: { 'content-type': 'application/json', ...headers },
        body: JSON.stringify(sent),
      });
    };

    const match = {
      path: '/api/credential',
      headers: { authorization: `Bearer ${secret('match')}` },
      query: { code: secret('query') },
      body: { key: secret('body') },
    };
    await api('POST', '/rules', {
      id: 'r',
      action: 'fail',
      armed: true,
      match,
      body: JSON.stringify({ password: secret('text') }),
    });
    await api('POST', '/rules', `id: broken\nbody: "${secret('yaml')}`);
    await api('POST', '/attempts', {
      id: 'a',
      rules: [
        {
          id: 'inline',
          match: { label: 'S9' },
          action: 'fail',
          headers: { 'set-cookie': `s=${secret('inline')}` },
        },
      ],
    });
    const stream = await openStream(proxy.proxy);
    await proxy.t3().models();
    upstream.event('credential.updated', 's', { value: { access: secret('event') } });
    await stream.until('credential.updated');
    await exchange(
      'GET',
      `/x?auth_token=${encodeURIComponent(btoa(`opencode:${secret('parameter')}`))}&ticket=${secret('ticket')}`,
      {
        headers: {
          authorization: `Basic ${btoa(`opencode:${secret('password')}`)}`,
          cookie: `a=1; b=${secret('cookie')}`,
          'x-api-key': secret('header'),
        },
        replyHeaders: {
          'set-cookie': `c=${secret('set')}; Path=/`,
          location: `/next?access_token=${secret('location')}`,
        },
      },
    );
    if (bodies === 'facts') secrets.pop();
    await exchange('POST', '/api/pair', { reply: { code: secret('pair') } });
    await exchange('GET', `/auth/connect/${secret('code')}`, {
      reply: { token: secret('paired') },
    });
    await exchange('POST', '/api/pty/p/connect-token', {
      reply: { data: { ticket: secret('pty') } },
    });
    await exchange('POST', '/api/credential', {
      sent: { value: { key: secret('key'), refresh: secret('refresh') } },
    });
    await exchange('POST', '//API/integration/i/connect/oauth', {
      sent: { code: secret('oauth') },
    });
    await exchange('GET', '/api/config', {
      reply: [{ note: `uses ${secret('early')}`, settings: { apiKey: secrets.at(-1) } }],
    });
    await exchange('POST', '/login', { reply: { access_token: secret('foreign') } });
    await api('POST', '/notes', {
      name: 'n',
      data: { client_secret: secret('note'), url: `http://u:${secret('link')}@host/` },
    });

    const spellings = secrets
      .filter((each) => !each.startsWith('yaml'))
      .flatMap((each) => [
        each,
        btoa(each),
        btoa(`x${each}`),
        each.replace(/./g, (c) => `%${c.charCodeAt(0).toString(16)}`),
      ]);
    await proxy.t3().prompt(spellings.join(' '));
    await exchange('PUT', '/api/session/s/environment', {
      sent: { variables: { A: secret('variable') } },
    });
    await exchange('POST', '/api/pty', { sent: { env: { B: secret('env') } } });
    await api('POST', '/attempts/a/end');
    for (const path of ['/status', '/rules', '/attempts', '/records']) await api('GET', path);
    await proxy.stop();
    for (const format of ['md', 'json', 'html'])
      outputs.push((await cli(['report', proxy.capture, '--format', format])).stdout);
    outputs.push(
      proxy.stderr.text,
      ...readdirSync(proxy.capture).map((name) => readFileSync(join(proxy.capture, name), 'utf8')),
    );

    const everything = outputs.join('\n');
    t.same(
      [...secrets, ...spellings].filter((each) => everything.includes(each)),
      [],
    );
    t.match(
      proxy.records('request').find(({ label }) => label === 'P').facts.text,
      /^\[REDACTED\] /,
    );
    t.match(
      upstream.seen.find(({ url }) => url.endsWith('prompt')).body.toString(),
      PROVIDER_KEY,
      'traffic itself is untouched',
    );
  });
}

t.test('redaction keeps JSON types, and spares IDs, directories and look-alikes', async (t) => {
  const { proxy, upstream } = await proxyToMock(t, { bodies: 'full' });
  const word = 'shared-word';
  upstream.skills = [word];
  await send(proxy.proxy, '/api/x', {
    method: 'POST',
    headers: { authorization: `Bearer ${word}` },
    body: JSON.stringify({
      token: 12,
      password: null,
      secret: ['a'],
      env: { PATH: '/usr/local/bin' },
      tokens: 5,
      code: 'E1',
      key: 'k',
    }),
  });
  const client = proxy.t3(`/${word}`);
  await client.skills();
  await client.prompt(`${word} in /usr/local/bin`, [word]);
  const [first, skills] = proxy.records('response');
  t.strictSame(first.requestBody, {
    token: 0,
    password: null,
    secret: ['[REDACTED]'],
    env: { PATH: '[REDACTED]' },
    tokens: 5,
    code: 'E1',
    key: 'k',
  });
  t.match(skills, { facts: { skills: [word] }, body: { data: [{ id: word }] } });
  t.match(proxy.records('request').slice(1), [
    { directory: `/${word}`, url: word },
    { facts: { text: /^\[REDACTED\] in \/usr\/local\/bin$/, skills: [word] } },
  ]);
});

t.test('a model list that a rule cuts or replaces still leaks nothing', async (t) => {
  for (const rule of [
    { action: 'truncate', bytes: 90 },
    { action: 'empty-list' },
    { action: 'reset', stage: 'response' },
  ]) {
    const { proxy, upstream } = await proxyToMock(t, { bodies: 'full' });
    const data = [{ headers: { 'x-gateway': PROVIDER_HEADER }, padding: 'x'.repeat(99) }];
    upstream.override = (_request, response) => (sendJson(response, { data }), true);
    await proxy.arm({ match: { path: '/api/model' }, ...rule });
    await proxy.t3().models();
    await proxy.client.note({ name: 'log', data: `saw ${PROVIDER_HEADER}` });
    t.notMatch(JSON.stringify(proxy.records()), PROVIDER_HEADER, rule.action);
  }
});

t.test('a flood of one-off tokens is bounded, and pushes no password out', async (t) => {
  const secrets = new Secrets();
  secrets.remember('the-password');
  for (let n = 0; n <= limits.secrets; n++) secrets.remember(`token-${n}-padding`, 'passing');
  t.equal(
    secrets.scrub('the-password token-0-padding token-1-padding'),
    '[REDACTED] token-0-padding [REDACTED]',
  );
});
