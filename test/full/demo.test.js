import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { SDK } from '../../dist/integrations/demo/sdk.js';
import { collect } from '../support/clients.js';
import { cli, main, scratch, unhooked } from '../support/proxy.js';

t.setTimeout(600_000);

/** Processes whose working directory is under this folder. */
function processesUnder(folder) {
  if (process.platform !== 'linux') return [];
  return readdirSync('/proc').filter((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`).startsWith(folder);
    } catch {
      return false;
    }
  });
}

t.test(
  'the demo passes every scenario on both sides, and its captures can be published',
  async (t) => {
    t.setTimeout(500_000);
    const [captures, TMPDIR] = [scratch(), scratch()];
    const { code, stdout, stderr } = await cli(['demo', '--captures', captures], {
      env: { TMPDIR },
    });
    t.equal(code, 0, 'the demo exits 0', { stderr });
    t.equal(stdout, '');
    t.match(stderr, /R09-after-1 .*stand-in for T3, not T3 itself/s);
    t.same([readdirSync(TMPDIR), processesUnder(TMPDIR)], [[], []]);
    const originals = readdirSync(captures).map((name) => join(captures, name));
    t.match(
      readFileSync(join(originals[1], 'report.md'), 'utf8'),
      /stand-in for T3 \(before\), not T3/,
    );

    t.match(
      readFileSync(join(originals[1], 'report.md'), 'utf8'),
      /^\| R04\b[^]*^\| R09\b[^]*^\| R10\b/m,
      'the rows that changed are in the order of their file',
    );

    const copies = originals.map(() => scratch());
    for (const [at, original] of originals.entries()) {
      t.equal((await cli(['publish', original, '--out', copies[at]])).code, 0);
      t.equal((await cli(['verify', copies[at]])).code, 0);
    }
    const [report, published] = await Promise.all(
      [originals, copies].map(async (paths) =>
        JSON.parse((await cli(['report', ...paths, '--format', 'json'])).stdout),
      ),
    );
    const notPassing = report.scenarios.flatMap(({ scenario, sides }) =>
      Object.entries(sides).flatMap(([side, { result }]) =>
        result === 'PASS' ? [] : [`${scenario} ${side} ${result}`],
      ),
    );
    t.same([report.scenarios.length, report.neverRun, notPassing], [27, [], ['R15 before N/A']]);
    const gist = ({ attempts }) =>
      attempts.map(({ id, cite, verdict }) => [id, cite, verdict.result]);
    t.same(gist(published), gist(report));
  },
);

t.test('Ctrl-C leaves no process and no folder behind', async (t) => {
  const TMPDIR = scratch();
  const child = spawn(...unhooked([process.execPath, main, 'demo', '--captures', scratch()]), {
    env: { ...process.env, TMPDIR },
  });
  t.teardown(() => child.kill());
  await collect(child.stderr).until('PASS');
  if (process.platform === 'linux') t.not(processesUnder(TMPDIR).length, 0, 'OpenCode is running');
  child.kill('SIGINT');
  t.same(await once(child, 'exit'), [130, null]);
  t.same([readdirSync(TMPDIR), processesUnder(TMPDIR)], [[], []]);
});

t.test('the client library that is fetched is the one whose types are checked', async (t) => {
  const { dependencies, devDependencies } = JSON.parse(
    readFileSync(new URL('../../package.json', import.meta.url), 'utf8'),
  );
  t.strictSame([dependencies[SDK.name], devDependencies[SDK.name]], [undefined, SDK.version]);
});

t.test('a wrong --opencode gives a one-line error', async (t) => {
  const captures = scratch();
  t.match(await cli(['demo', '--opencode', './nope', '--captures', captures]), {
    code: 1,
    stderr: /cannot start .*nope: ENOENT\n$/,
  });
  t.same(readdirSync(captures), []);
});
