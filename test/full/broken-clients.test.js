import t from 'tap';
import { ClientAfter, ClientBefore } from '../../dist/integrations/demo/client.js';
import { profiles } from '../../dist/integrations/profiles.js';
import { loadScenarios } from '../../dist/runner/run.js';
import { realOpenCode } from '../support/real.js';
import { audit } from '../support/stand-in.js';

class ReplacesFirstList extends ClientAfter {
  async findSkills(turn) {
    await this.listSkills(turn);
    await this.listModels(turn);
    return this.listSkills(turn);
  }
}

class DoesNotWaitForModels extends ClientAfter {
  async findSkills(turn) {
    await this.listSkills(turn);
    const [, second] = await Promise.all([this.listModels(turn), this.listSkills(turn)]);
    return second;
  }
}

class AbortsOnFailedModels extends ClientAfter {
  async listModels(turn) {
    if (!(await super.listModels(turn))) throw new Error('no models');
  }
}

class IgnoresStop extends ClientAfter {
  stop(turn) {
    return super.stop({ ...turn });
  }
}

class SendsUnknownIds extends ClientAfter {
  async findSkills(turn, mentions) {
    await super.findSkills(turn, mentions);
    return mentions;
  }
}

class PromptsTwice extends ClientAfter {
  async prompt(turn, ids) {
    await super.prompt(turn, ids);
    await super.prompt(turn, ids);
  }
}

class GivesUpEarly extends ClientAfter {
  readTimeoutMs = 300;
}

t.setTimeout(300_000);
const fixture = await realOpenCode(t);

const broken = [
  [ReplacesFirstList, 'R08', /P .* has \[\]/],
  [DoesNotWaitForModels, 'R14-found', /before M .* had ended/],
  [AbortsOnFailedModels, 'R13', /S2 never came/],
  [IgnoresStop, 'R15', /sent P/],
  [SendsUnknownIds, 'R06', /HOME/],
  [PromptsTwice, 'R01', /sent P/],
  [GivesUpEarly, 'R10', /gave up/],
];
for (const [Client, row, reason] of broken) {
  t.test(`${Client.name} fails ${row}`, async (t) => {
    const { attempts } = await audit(fixture, Client, [row]);
    t.match(attempts[0].verdict, { result: 'FAIL', reasons: [reason] });
  });
}

t.test('a warm directory is no proof of R04', async (t) => {
  const adapt = (stage) => ({
    prepare: (scenario, signal) => stage.prepare({ ...scenario, setup: {} }, signal),
  });
  const { attempts } = await audit(fixture, ClientAfter, ['R04'], { tries: 1, adapt });
  t.equal(attempts[0].verdict.result, 'INSUFFICIENT');
});

t.test('the old client, judged as after, fails R04 to R14', async (t) => {
  const ids = (await loadScenarios(profiles, {})).known.map(({ id }) => id);
  const rows = ids.filter((id) => /^R(0[4-9]|1[0-4])/.test(id));
  t.equal(rows.length, 16);
  const { attempts } = await audit(fixture, ClientBefore, rows);
  for (const { id, verdict } of attempts) t.equal(verdict.result, 'FAIL', id, { verdict });
});
