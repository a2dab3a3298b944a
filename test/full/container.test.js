// Builds and runs the real Dockerfile with buildah, which needs root but no engine and no registry.
// docs/docker.md says what this does and does not show.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  chownSync,
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { collect, t3 } from '../support/clients.js';
import { httpsUpstream, TRUST_UPSTREAM } from '../support/forward.js';
import { captureFile, cli, root, run, scratch } from '../support/proxy.js';
import { httpUpstream, mockOpenCode } from '../support/servers.js';

t.setTimeout(15 * 60_000);
const work = scratch();
const storage = [
  '--root',
  join(work, 'store'),
  '--runroot',
  join(work, 'run'),
  '--storage-driver',
  'vfs',
];

async function output(command, args, options) {
  const { code, stdout, stderr } = await run(command, args, options);
  if (code !== 0) throw new Error(`${command} ${args.join(' ')}\n${stdout}${stderr}`);
  return stdout.trim();
}
const buildah = (...args) => output('buildah', [...storage, ...args]);

/** This machine's node, npm, a shell and their libraries, and a `node` user. */
async function makeBaseImage() {
  const tree = join(work, 'base');
  const copy = (from, to = from) => cpSync(realpathSync(from), join(tree, to), { recursive: true });
  const programs = { '/usr/bin/node': process.execPath, '/bin/sh': '/bin/sh' };
  for (const name of ['env', 'mkdir', 'chmod', 'rm', 'ls'])
    programs[`/usr/bin/${name}`] = `/usr/bin/${name}`;
  for (const [to, from] of Object.entries(programs)) {
    copy(from, to);
    for (const [library] of (await output('ldd', [from])).matchAll(/\/\S+/g)) copy(library);
  }
  copy(dirname(dirname(realpathSync(await output('which', ['npm'])))), '/usr/lib/npm');
  symlinkSync('/usr/lib/npm/bin/npm-cli.js', join(tree, 'usr/bin/npm'));
  for (const folder of ['etc', 'tmp', 'root']) mkdirSync(join(tree, folder));
  chmodSync(join(tree, 'tmp'), 0o1777);
  writeFileSync(
    join(tree, 'etc/passwd'),
    'root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\n',
  );
  writeFileSync(join(tree, 'etc/group'), 'root:x:0:\nnode:x:1000:\n');
  const container = await buildah('from', 'scratch');
  await buildah('copy', container, tree, '/');
  const registry = await output('npm', ['config', 'get', 'registry']);
  const env = ['PATH=/usr/bin:/bin', 'npm_config_offline=true', `npm_config_registry=${registry}`];
  await buildah('config', ...env.flatMap((pair) => ['--env', pair]), container);
  await buildah('commit', '--rm', container, 'localhost/node-base');
}

async function fillNpmCache() {
  const [cache, project] = [scratch(), scratch()];
  for (const name of ['package.json', 'package-lock.json'])
    cpSync(join(root, name), join(project, name));
  await output('npm', ['ci', '--ignore-scripts', '--no-audit', '--cache', cache], { cwd: project });
  return cache;
}

const [cache] = await Promise.all([fillNpmCache(), makeBaseImage()]);
const build = [
  '--format',
  'docker',
  '--isolation',
  'chroot',
  '--pull-never',
  '--build-arg',
  'BASE=localhost/node-base',
];
await buildah('bud', ...build, '-v', `${cache}:/root/.npm`, '-t', 'localhost/faultline', root);
const { config } = JSON.parse(
  await buildah('inspect', '--type', 'image', 'localhost/faultline'),
).Docker;
const container = await buildah('from', '--pull-never', 'localhost/faultline');
// buildah may mount the image's own volume over a bind mount at the same path.
await buildah('config', '--volume', '/captures-', container);
const inContainer = (options, command) => [
  ...storage,
  'run',
  '--isolation',
  'chroot',
  ...options,
  container,
  '--',
  ...command,
];

function mount(files, mode) {
  const folder = scratch(files);
  chmodSync(folder, mode);
  return folder;
}

/** The process that this test started under buildah, known by the file that it holds open. */
function writerOf(file) {
  const holds = (pid) =>
    readdirSync(`/proc/${pid}/fd`).some((fd) =>
      readlinkSync(`/proc/${pid}/fd/${fd}`).endsWith(file),
    );
  return readdirSync('/proc').find((pid) => {
    try {
      return holds(pid);
    } catch {
      return false;
    }
  });
}

t.test('the image holds production dependencies only', async (t) => {
  const modules = (await output('buildah', inContainer([], ['ls', '/app/node_modules']))).split(
    '\n',
  );
  t.same(
    ['fastify', 'typescript', 'tap', 'playwright-core'].filter((name) => modules.includes(name)),
    ['fastify'],
  );
  t.same([config.Cmd, Object.keys(config.Volumes)], [['serve'], ['/captures']]);
});

for (const [uid, asUser] of [
  [1000, []],
  [1234, ['--user', '1234:1234']],
]) {
  t.test(
    `it serves as uid ${uid}, with mounts and added arguments, and stops cleanly`,
    async (t) => {
      const upstream = await mockOpenCode(t);
      const captures = mount({}, 0o755);
      chownSync(captures, uid, uid);
      const rules = mount(
        { 'own.yaml': 'rules: [{ id: own, armed: true, action: fail, status: 418 }]' },
        0o755,
      );
      const options = [...asUser, '-v', `${captures}:/captures`, '-v', `${rules}:/rules:ro`];
      const child = spawn(
        'buildah',
        inContainer(options, [...config.Entrypoint, '--upstream', upstream.url]),
      );
      t.teardown(() => child.kill());
      const stderr = collect(child.stderr);
      const ready = JSON.parse(await collect(child.stdout).until('\n'));
      t.match(ready, { proxy: 'http://0.0.0.0:4097', control: 'http://0.0.0.0:4098' });
      const [, token] = /token: FAULTLINE_TOKEN=(\S+)/.exec(await stderr.until('token: '));
      const disarm = (headers) =>
        fetch('http://127.0.0.1:4098/rules/own/disarm', { method: 'POST', headers });
      t.equal((await disarm()).status, 401);
      t.equal((await t3('http://127.0.0.1:4097').skills()).status, 418);
      t.equal((await disarm({ authorization: `Bearer ${token}` })).status, 200);
      t.equal((await t3('http://127.0.0.1:4097').skills()).status, 200);
      const health = async () =>
        (await run('buildah', inContainer([], config.Healthcheck.Test.slice(1)))).code;
      t.equal(await health(), 0);

      const pid = writerOf(`${ready.capture}/capture.ndjson`);
      t.match(readFileSync(`/proc/${pid}/status`, 'utf8'), new RegExp(`Uid:\\s+${uid}\\s`));
      process.kill(Number(pid), 'SIGTERM');
      t.same(await once(child, 'exit'), [0, null]);
      t.not(await health(), 0);
      const capture = join(captures, readdirSync(captures)[0]);
      t.equal((await cli(['verify', capture])).code, 0);
      t.equal(statSync(captureFile(capture)).mode & 0o004, 0o004, 'anyone on the host can read it');
    },
  );
}

t.test('a mount that it cannot write to is refused, with what to do', async (t) => {
  const options = ['-v', `${mount({}, 0o755)}:/captures`];
  t.match(
    await run('buildah', inContainer(options, [...config.Entrypoint, ...config.Cmd]), {
      timeout: 60_000,
    }),
    {
      code: 1,
      stderr: /cannot write captures.*--user/,
    },
  );
});

/** The shell examples under one heading of the container's guide. */
function examplesUnder(heading) {
  const sections = readFileSync(join(root, 'docs/docker.md'), 'utf8').split('\n## ');
  const section = sections.find((text) => text.startsWith(heading));
  return [...section.matchAll(/```sh\n([^]*?)```/g)].map(([, script]) => script);
}

/** Starts the image with the arguments that follow its name in a `docker run` example. */
async function serveExample(t, example, env, options = []) {
  const [, tail] = / faultline \\\n([^]*)/.exec(example);
  const args = (await output('sh', ['-c', `printf '%s\\n' ${tail}`], { env })).split('\n');
  const captures = ['-v', `${mount({}, 0o777)}:/captures`];
  const command = inContainer([...captures, ...options], [...config.Entrypoint, ...args]);
  const child = spawn('buildah', command);
  const ready = JSON.parse(await collect(child.stdout).until('\n'));
  t.teardown(() => {
    process.kill(Number(writerOf(`${ready.capture}/capture.ndjson`)), 'SIGTERM');
    return once(child, 'exit');
  });
}

t.test("the guide's example serves two named upstreams", async (t) => {
  const [model, tickets] = [await httpUpstream(t), await httpUpstream(t)];
  const [example] = examplesUnder('Several upstreams');
  await serveExample(t, example, { MODEL: model.url, TICKETS: tickets.url });
  await fetch('http://127.0.0.1:4097/model');
  await fetch('http://127.0.0.1:4100/tickets');
  t.match([model.seen, tickets.seen], [[{ url: '/model' }], [{ url: '/tickets' }]]);
});

t.test("the guide's example serves a forward proxy, and the client gets its CA", async (t) => {
  const env = { API: (await httpsUpstream(t)).url, no_proxy: '', NO_PROXY: '' };
  const trusted = mount({ 'ca.pem': readFileSync(TRUST_UPSTREAM.NODE_EXTRA_CA_CERTS) }, 0o755);
  const trust = ['-v', `${trusted}:/trusted:ro`, '--env', 'NODE_EXTRA_CA_CERTS=/trusted/ca.pem'];
  const [example, client] = examplesUnder('A forward proxy');
  await serveExample(t, example, env, trust);
  t.equal(await output('sh', ['-ec', client], { cwd: scratch(), env }), 'ok');
});
