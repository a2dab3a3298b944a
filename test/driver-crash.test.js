// One way in which a driver module can fail. test/full/driver-failures.test.js has the others.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { cli, manifestOf, scratch } from './support/proxy.js';

t.test('a floating rejection in a driver ends the run in good order', async (t) => {
  const driver = `import { writeFileSync } from 'node:fs';
    export default (_, side) => {
      side.defer(() => writeFileSync('cleaned-up', ''));
      return { act() {
        console.log('chatter');
        Promise.reject(new Error('boom'));
        return { status: 'completed' };
      } };
    };`;
  const cwd = scratch({ 'driver.mjs': driver });
  const result = await cli(['explore', '--driver=driver.mjs', '--side=a=x'], { cwd });
  t.match(result, { code: 1, stderr: /chatter[^]*uncaught error: boom/ });
  t.ok(manifestOf(JSON.parse(result.stdout).captures[0]).complete);
  t.ok(existsSync(join(cwd, 'cleaned-up')));
});
