import t from 'tap';
import { Driver, setupOf } from '../dist/demo/driver.js';
import { ClientAfter, ClientBefore } from '../dist/demo/stand-in-client.js';
import { proxyTo } from './support/proxy.js';
import { connected, realOpenCode } from './support/real.js';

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
const bed = await realOpenCode(t);
const project = bed.newProject();

async function driving(t, Client) {
  const proxy = await proxyTo(t, bed.opencode);
  const driver = new Driver(bed, proxy.client, await connected(t, Client, proxy, bed), 'after');
  return { driver, scenarios: await proxy.client.scenarios() };
}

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
    const { driver, scenarios } = await driving(t, Client);
    const scenario = scenarios.find(({ id }) => id === row);
    t.match((await driver.run(scenario, await driver.prepare(scenario, project))).verdict, {
      result: 'FAIL',
      reasons: [reason],
    });
  });
}

t.test('a warm directory is no proof of R04', async (t) => {
  const { driver, scenarios } = await driving(t, ClientAfter);
  const notRestarted = { ...scenarios.find(({ id }) => id === 'R04'), setup: {} };
  const { verdict } = await driver.attempt(
    notRestarted,
    await driver.prepare(notRestarted, project),
    'warm',
  );
  t.equal(verdict.result, 'INSUFFICIENT');
});

t.test('the old client, judged as after, fails R04 to R14', async (t) => {
  const { driver, scenarios } = await driving(t, ClientBefore);
  const rows = scenarios.filter(({ id }) => /^R(0[4-9]|1[0-4])/.test(id));
  t.equal(rows.length, 16);
  for (const scenario of rows) {
    const thread = await driver.prepare(scenario, setupOf(scenario).project ? undefined : project);
    t.equal((await driver.run(scenario, thread)).verdict.result, 'FAIL', scenario.id);
  }
});
