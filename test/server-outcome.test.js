// What a driver can add to an attempt: the server's side of the story, and marked clean-up traffic.
import { join } from 'node:path';
import t from 'tap';
import { run } from '../dist/index.js';
import { recordsOf, scratch } from './support/proxy.js';
import { httpUpstream } from './support/servers.js';

const upstream = await httpUpstream(t);

async function runWith(actor, { scenario, rules = [] }) {
  const folder = scratch({
    'mine.json': JSON.stringify({ rules, scenarios: [{ id: 'one', ...scenario }] }),
  });
  const { captures } = await run({
    driver: () => actor,
    sides: { client: 'unused' },
    upstream: upstream.url,
    profile: 'http',
    rules: [join(folder, 'mine.json')],
    captures: folder,
    tries: 1,
  });
  const [capture] = captures;
  const noted = (name) => recordsOf(capture, 'note').find((note) => note.name === name)?.data;
  return { capture, noted, summary: recordsOf(capture, 'attempt.end')[0].summary };
}

const agree = [
  { client: 'completed', status: 'finished' },
  { client: 'stopped', status: 'stopped' },
];
const scenario = { expect: { any: { notes: [{ name: 'server-outcome', oneOf: agree }] } } };

t.test('a scenario can expect the client and the server to agree', async (t) => {
  for (const [outcome, status, client, verdict] of [
    [{ status: 'completed' }, 'finished', 'completed', 'PASS'],
    [{ status: 'completed', stopped: true }, 'stopped', 'stopped', 'PASS'],
    [{ status: 'completed', stopped: true }, 'running', 'stopped', 'FAIL'],
    [{ status: 'failed', error: 'lost', clientStatus: 'error' }, 'finished', 'failed', 'FAIL'],
  ]) {
    const actor = { act: () => outcome, askServer: () => ({ status, text: 'Done.' }) };
    const { noted, summary } = await runWith(actor, { scenario });
    t.same(noted('outcome'), { text: '', ...outcome });
    t.same(noted('server-outcome'), { status, text: 'Done.', client });
    t.equal(summary.verdict.result, verdict);
  }
});

t.test('a driver that cannot tell leaves no note, and so no verdict', async (t) => {
  const actor = { act: () => ({ status: 'completed' }), askServer: () => undefined };
  const { noted, summary } = await runWith(actor, { scenario });
  t.equal(noted('server-outcome'), undefined);
  t.equal(summary.verdict.result, 'INSUFFICIENT');
});

t.test('an unknown status is an error of the driver', async (t) => {
  const actor = { act: () => ({ status: 'completed' }), askServer: () => ({ status: 'done' }) };
  await t.rejects(runWith(actor, { scenario }), /the driver's askServer: status/);
});

t.test(
  'clean-up traffic is marked, gets no fault, and is no step of an open attempt',
  async (t) => {
    const actor = {
      act: ({ proxyUrl }) =>
        fetch(`${proxyUrl}/work`).then(async (it) => ({
          status: 'completed',
          text: await it.text(),
        })),
      tidy: ({ proxyUrl }) => fetch(`${proxyUrl}/abort`).then((it) => it.text()),
    };
    const work = { label: 'GET /work' };
    const { capture, summary } = await runWith(actor, {
      rules: [
        { id: 'always', armed: true, match: { path: '/abort' }, action: 'fail', status: 503 },
      ],
      // With `again`, the first clean-up comes while the attempt is open.
      scenario: { setup: { again: true }, expect: { any: [work, work] } },
    });
    t.equal(summary.verdict.result, 'PASS');
    t.same(recordsOf(capture, 'fault'), []);
    const [own, cleanUp] = [
      ['GET /work', 'one-client-1', undefined],
      ['GET /abort', undefined, true],
    ];
    for (const type of ['request', 'response'])
      t.strictSame(
        recordsOf(capture, type).map((line) => [line.label, line.attempt, line.cleanUp]),
        [own, cleanUp, own, cleanUp],
      );
  },
);
