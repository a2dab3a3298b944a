import fc from 'fast-check';
import t from 'tap';
import { plainPairs, plainPath } from '../dist/replay/url-text.js';
import { send } from './support/clients.js';
import { proxyTo } from './support/proxy.js';
import { holds } from './support/random.js';
import { mismatches, replayOf } from './support/replay.js';
import { httpUpstream } from './support/servers.js';

const posting = (type, body) => ({ method: 'POST', headers: { 'content-type': type }, body });
const form = (body) => ['/form', posting('application/x-www-form-urlencoded', body)];
const json = (path, body) => [path, posting('application/json', JSON.stringify(body))];
const GUESS = /^capture.ndjson:L\d+ is a guess among requests that are equal once redacted/;

async function ask({ proxy }, requests) {
  const texts = [];
  for (const request of requests) texts.push((await send(proxy, ...request)).text);
  return texts;
}

/** The server answers each request with its number. */
function numbered(t, requests, { status = 200, headers, replay } = {}) {
  let count = 0;
  const handle = (_request, response) => response.writeHead(status, headers).end(String(count++));
  return replayOf(t, handle, (source) => ask(source, requests), replay);
}

t.test('requests that a server can tell apart get their own replies, in any order', async (t) => {
  const paths = [
    ['/a%2Fb', '/a/b', '/a%252Fb', '/a%3Fb=1', '/a?b=1', '/%E9', '/%25E9'],
    [
      '/?s=%E9',
      '/?s=%E8',
      '/?s=%25E8',
      '/?s=a&s=b',
      '/?s=b&s=a',
      '/?s=a%26s=b',
      '/?s%3Da=b',
      '/?s=a=b',
    ],
    ['/kv?key=color', '/kv?key=size', '/kv', '/kv?code=404', '/kv?code=500'],
  ];
  const requests = [
    ...paths.flat().map((path) => [path]),
    ...['a=%E9', 'a=%E8'].map(form),
    ...Array.from({ length: 20 }, (_, n) => ['/v', { headers: { accept: `a/${n}` } }]),
    ...['1', '2'].map((id) => ['/e', { headers: { 'last-event-id': id } }]),
  ];
  const proxy = await numbered(t, requests, { headers: { vary: 'Accept, Accept-Encoding' } });
  t.strictSame(await ask(proxy, requests.toReversed()), [...requests.keys()].map(String).reverse());
  t.strictSame(mismatches(proxy).filter(Boolean), []);
});

t.test('a spelling that changes nothing still matches', async (t) => {
  const proxy = await numbered(t, [['/a%2fb/%63?x=%e9&y=a+b']], {
    headers: { vary: 'accept-encoding, origin' },
  });
  const headers = { 'accept-encoding': 'br', origin: 'http://localhost:1' };
  t.strictSame(await ask(proxy, [['/a%2Fb/c?y=a%20b&x=%E9', { headers }]]), ['0']);
  t.strictSame(mismatches(proxy), [undefined]);
});

t.test('two byte strings have one spelling only if they are equal', async (t) => {
  const bytes = fc.array(fc.constantFrom(...Buffer.from('%2F5/&=?+é'), 0xe9), { maxLength: 3 });
  const escape = (list) => list.map((byte) => `%${byte.toString(16)}`).join('');
  const spell = (list) => [
    plainPath(escape(list)),
    ...plainPairs(`${escape(list)}=${escape(list)}`)[0],
  ];
  const property = fc.property(bytes, bytes, (one, other) =>
    spell(one).every((text, at) => (text === spell(other)[at]) === (escape(one) === escape(other))),
  );
  await holds(t, 'in a path, a name and a value', property, 3000);
});

t.test('where no variant fits, the line says so', async (t) => {
  const accepting = (accept) => ['/v', { headers: { accept } }];
  const [recorded, headers] = [[accepting('a/a'), ['/kv?key=color']], { vary: 'accept' }];
  const proxy = await numbered(t, recorded, { headers });
  t.strictSame(await ask(proxy, [accepting('b/b'), ['/kv?key=size']]), ['0', '1']);
  t.strictSame(mismatches(proxy), [
    'its accept header differs from that of capture.ndjson:L2, and no equal one is left',
    'its key parameter differs from that of capture.ndjson:L4, and no equal one is left',
  ]);
  const loose = await numbered(t, recorded, { headers, replay: { ignore: ['accept', 'key'] } });
  await ask(loose, [accepting('b/b'), ['/kv?key=size']]);
  t.strictSame(mismatches(loose), [undefined, undefined]);
});

t.test('after a 401, a request with a credential is told from one with none', async (t) => {
  const as = (token) => ['/me', { headers: { authorization: `Bearer ${token}` } }];
  const proxy = await numbered(t, [['/me'], as('first-credential')], { status: 401 });
  t.strictSame(await ask(proxy, [as('another-credential'), ['/me']]), ['1', '0']);
  t.strictSame(mismatches(proxy), [undefined, undefined]);
});

t.test('a choice among redacted requests is a guess, if their replies differ', async (t) => {
  const requests = ['wrong-pass-1', 'right-pass-1'].flatMap((password) => [
    json('/login', { password }),
    [`/kv?token=${password}`],
  ]);
  const proxy = await numbered(t, [...requests, json('/once', { password: 'right-pass-1' })]);
  await ask(proxy, [...requests.toReversed(), json('/once', { password: 'other-pass-1' })]);
  t.strictSame(
    mismatches(proxy).map((mismatch) => mismatch && GUESS.test(mismatch)),
    [true, true, true, true, undefined],
  );
  const alike = await replayOf(t, undefined, (source) => ask(source, requests));
  t.strictSame(await ask(alike, requests), ['ok', 'ok', 'ok', 'ok']);
  t.strictSame(mismatches(alike).filter(Boolean), []);
});

t.test('polls with one credential are no guess once its name is ignored', async (t) => {
  const headers = { authorization: 'Bearer same-pass-1' };
  for (const [name, poll] of [
    ['token', ['/job?token=same-pass-1']],
    ['token', json('/job', { token: 'same-pass-1' })],
    ['authorization', ['/job', { headers }]],
  ]) {
    const polls = [poll, poll];
    const options = { headers: { vary: 'authorization' } };
    const wary = await numbered(t, polls, options);
    await ask(wary, polls);
    t.match(mismatches(wary)[0], /give its name to --ignore$/);
    const told = await numbered(t, polls, { ...options, replay: { ignore: [name] } });
    t.strictSame(await ask(told, polls), ['0', '1']);
    t.strictSame(mismatches(told), [undefined, undefined]);
  }
});

t.test('of the redacted paths that fit, the closest answers', async (t) => {
  const secret = 'sekretsekret12345';
  const upstream = await httpUpstream(t, ({ url }, response) => response.end(url.slice(-1)));
  const source = await proxyTo(t, upstream, { bodies: 'full', secrets: [secret] });
  await ask(source, [[`/r/${secret}`], [`/r/${secret}/a`]]);
  await source.close();
  const proxy = await proxyTo(t, undefined, { replay: { capture: source.capture } });
  t.strictSame(await ask(proxy, [['/r/other/a'], ['/r/other']]), ['a', '5']);
});

const MODELS = '["gpt-4","claude-3"]';
const choose = (modelID) => json('/choose', { modelID });
const listing = ({ url }, response) => response.end(url === '/list' ? MODELS : '');

t.test('a name that the server said never stands for another', async (t) => {
  const proxy = await replayOf(t, listing, (source) => ask(source, [choose('gpt-4'), ['/list']]));
  t.strictSame(await ask(proxy, [choose('claude-3'), ['/list']]), ['', MODELS]);
  t.strictSame(mismatches(proxy), [
    'its body differs from that of capture.ndjson:L2, and no equal one is left',
    undefined,
  ]);
});

t.test('a reply in which two IDs have become one says so', async (t) => {
  const recorded = [choose('gpt-4'), json('/other', { modelID: 'claude-3' }), ['/list']];
  const proxy = await replayOf(t, listing, (source) => ask(source, recorded));
  await ask(proxy, [choose('claude-3'), ['/list']]);
  t.equal(mismatches(proxy)[1], 'capture.ndjson:L7 has an ID that now stands for another too');
});
