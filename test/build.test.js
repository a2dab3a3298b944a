import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import t from 'tap';
import { profiles } from '../dist/integrations/profiles.js';
import { filesUnder, loadRuleFiles } from '../dist/rules/files.js';
import { parsedAhead } from '../dist/rules/parsed-ahead.js';
import { cli, root, scratch } from './support/proxy.js';

t.test('the rules that the build parsed are those that their files give', async (t) => {
  for (const name of profiles.names) {
    const profile = await profiles.choose(name, []);
    const files = profile.ruleFiles.flatMap((path) => filesUnder(path, new Set(), true));
    const texts = files.map((file) => [basename(file), readFileSync(file, 'utf8')]);
    t.ok(texts.every(([, text]) => parsedAhead(text) && !parsedAhead(`${text}\n`)));
    const load = (ending) => {
      const folder = scratch(
        Object.fromEntries(texts.map(([file, text]) => [file, text + ending])),
      );
      const { rules, scenarios } = loadRuleFiles({ ...profile, ruleFiles: [folder] }, []);
      return [...rules.values(), ...scenarios.values()].map(({ value, source }) => [
        value,
        basename(source),
      ]);
    };
    t.strictSame(load(''), load('\n'), name);
  }
});

t.test("the bundled command and a driver's import have the same error classes", async (t) => {
  const cwd = scratch({
    'driver.mjs': `import { ControlError, FaultlineError } from 'faultline';
      export default async (command, side) => {
        const error = await (await side.record()).control.end('none').catch((thrown) => thrown);
        throw new FaultlineError('invalid', 'recognised: ' + (error instanceof ControlError));
      };`,
  });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(root, join(cwd, 'node_modules/faultline'));
  t.match(await cli(['run', '--driver', './driver.mjs', '--side', 'a=b'], { cwd }), {
    code: 2,
    stderr: /^faultline: recognised: true$/m,
  });
});
