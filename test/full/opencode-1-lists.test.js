import t from 'tap';
import { send } from '../support/clients.js';
import { proxyTo } from '../support/proxy.js';
import { realOpenCode } from '../support/real.js';

t.setTimeout(300_000);

t.test('every list of the real OpenCode 1.x is read without an error', async (t) => {
  const fixture = await realOpenCode(t, 1);
  const proxy = await proxyTo(t, fixture.opencode);
  const headers = { ...fixture.opencode.headers, 'x-opencode-directory': fixture.newProject() };
  const factsOf = async (path) => {
    const after = proxy.records().at(-1).seq;
    await send(proxy.proxy, path, { headers });
    return (await proxy.wait({ type: 'response', after })).facts;
  };
  t.type((await factsOf('/api/model')).models, 'number');
  for (const prefix of ['', '/api']) {
    t.ok((await factsOf(`${prefix}/skill`)).skills.includes('greet'), `${prefix}/skill`);
    t.ok((await factsOf(`${prefix}/command`)).commands.includes('hello'), `${prefix}/command`);
  }
});
