// test/full/explore-planted.test.js has a bug of every kind, and more correct clients.
import t from 'tap';
import { foldPath } from '../dist/profiles/http/fold-path.js';
import { assertFound, faultline, plantedCommand } from './support/planted.js';

t.jobs = 3;

t.test('a planted bug is found once, and its scenario FAILs until it is fixed', async (t) =>
  assertFound(t, await plantedCommand(t, 'rest'), 'never-settles', {
    kind: 'crash',
    description: /is cut off halfway, .*promise never settled/,
  }),
);

t.test('a client that fails visibly gives no finding', async (t) => {
  const argumentsFor = await plantedCommand(t, 'rest');
  const { code, findings, tried } = await faultline('explore', ...argumentsFor('never-retries'));
  t.strictSame([code, findings, tried], [0, [], 12]);
});

t.test('only --faults all plans a lost or a doubled event', async (t) => {
  // With no budget, the report lists the whole plan as not tried.
  const planWith = async (...flags) => {
    const argumentsFor = await plantedCommand(t, 'chat', '--budget', '1ms', ...flags);
    return (await faultline('explore', ...argumentsFor('none'))).markdown;
  };
  const usual = await planWith();
  for (const fault of ['ends cleanly before', 'error event after', 'only heartbeats'])
    t.match(usual, fault);
  t.match(usual, /budget ran out, which left \d+ of the faults untried/);
  t.notMatch(usual, / loses | doubles /);
  t.match(await planWith('--faults', 'all'), / loses [^]* doubles /);
});

t.test('IDs are folded, and words are not', async (t) => {
  t.equal(foldPath('/v2/oauth2/users/42/charges/ch_1'), '/v2/oauth2/users/*/charges/*');
  t.equal(foldPath('/jobs/0b9e6a52-5c1d-4f0e-9a57-3d2f6c1e8b74/log'), '/jobs/*/log');
});
