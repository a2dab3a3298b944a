import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { ControlClient } from '../dist/index.js';

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const MAIN = here('../dist/cli/main.js');
const node = process.execPath;
const READY_MS = 60_000;

const onPath = (name) =>
  [...process.env.PATH.split(delimiter), '/usr/sbin']
    .map((folder) => join(folder, name))
    .find((file) => existsSync(file));

/** Mockttp and WireMock are looked for in the npm project that BENCH_PEERS names. */
function peerPackage(name) {
  const folder = join(process.env.BENCH_PEERS ?? '.', 'node_modules', name);
  return process.env.BENCH_PEERS && existsSync(folder) ? folder : undefined;
}
const versionOf = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'))).version;
const printedVersion = (program, flag) =>
  /\d+(\.\d+)+/.exec(execFileSync('sh', ['-c', '"$0" "$1" 2>&1', program, flag]))[0];

export async function freePort() {
  const server = net.createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

function nginxConfig({ port, upstream, folder }) {
  const file = join(folder, 'nginx.conf');
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (kind) => `${kind}_temp_path ${folder}/${kind};`,
  );
  writeFileSync(
    file,
    `daemon off; master_process off; pid ${folder}/nginx.pid; events {}
    http { access_log off; keepalive_requests 100000000; ${temporary.join(' ')}
      upstream origin { server ${new URL(upstream).host}; keepalive 64; keepalive_requests 100000000; }
      server { listen 127.0.0.1:${port};
        location / { proxy_pass http://origin; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off; } } }`,
  );
  return file;
}

/** A built copy of faultline: this one, or the one in `root`. */
export const faultline = (name, flags = [], root = here('..')) => ({
  name,
  needs: node,
  hasControl: true,
  version: () => versionOf(root),
  command: ({ port, control, upstream, folder }) => [
    node,
    join(root, 'dist/cli/main.js'),
    'serve',
    ...Object.entries({ listen: port, control, upstream, captures: folder }).map(
      ([flag, value]) => `--${flag}=${value}`,
    ),
    ...flags,
  ],
});

async function armIdleRules({ control }) {
  const byPath = {
    id: 'by-path',
    match: { method: 'POST', path: '/api/session/*/prompt' },
    action: 'reset',
  };
  await new ControlClient(`http://127.0.0.1:${control}`).attempt({
    rules: ['fail-m', 'turn-end-lost', byPath],
  });
}

const inBothModes = (name, root) =>
  [faultline(name, [], root), faultline(`${name} --bodies full`, ['--bodies=full'], root)].map(
    (subject) => ({ ...subject, prepare: armIdleRules }),
  );

/** `needs` is undefined for a peer that is not installed. */
export function subjects(released) {
  const [nginx, mitmdump, java] = ['nginx', 'mitmdump', 'java'].map(onPath);
  const [mockttp, wiremock] = ['mockttp', 'wiremock'].map(peerPackage);
  const jar = () =>
    join(
      wiremock,
      'build',
      readdirSync(join(wiremock, 'build')).find((name) => name.endsWith('.jar')),
    );
  return [
    ...inBothModes('faultline'),
    ...(released ? inBothModes('last release', released) : []),
    {
      name: 'bare @fastify/http-proxy',
      needs: node,
      version: () => versionOf(here('../node_modules/@fastify/http-proxy')),
      command: ({ port, upstream }) => [node, here('peer.js'), 'plugin', port, upstream],
    },
    {
      name: 'nginx',
      needs: nginx,
      isCompiled: true,
      version: () => printedVersion(nginx, '-v'),
      command: (place) => [nginx, '-e', 'stderr', '-c', nginxConfig(place)],
    },
    {
      name: 'WireMock',
      needs: java && wiremock,
      version: () => versionOf(wiremock),
      command: ({ port, upstream, folder }) => [
        java,
        '-jar',
        jar(),
        `--port=${port}`,
        '--bind-address=127.0.0.1',
        `--root-dir=${folder}`,
        `--proxy-all=${upstream}`,
        '--max-request-journal-entries=1000',
        '--disable-gzip',
        '--container-threads=50',
        '--disable-connection-reuse=false',
      ],
    },
    {
      name: 'Mockttp',
      needs: mockttp,
      version: () => versionOf(mockttp),
      command: ({ port, upstream, folder }) => [
        node,
        here('peer.js'),
        'mockttp',
        port,
        upstream,
        mockttp,
        join(folder, 'log'),
      ],
    },
    {
      name: 'mitmdump',
      needs: mitmdump,
      version: () => printedVersion(mitmdump, '--version'),
      command: ({ port, upstream, folder }) => [
        mitmdump,
        '-q',
        `--mode=reverse:${upstream}@127.0.0.1:${port}`,
        `--save-stream-file=${join(folder, 'flows')}`,
        `--set=confdir=${folder}`,
      ],
    },
  ];
}

async function waitForPort(port) {
  for (const deadline = Date.now() + READY_MS; Date.now() < deadline; await sleep(5)) {
    const socket = net.connect(port, '127.0.0.1');
    const isOpen = await once(socket, 'connect').then(
      () => true,
      () => false,
    );
    socket.destroy();
    if (isOpen) return;
  }
  throw new Error(`nothing listens on port ${port}`);
}

const children = new Set();
// Before any folder that they write to is removed.
process.prependListener('exit', () => children.forEach((started) => started.kill('SIGKILL')));

/** A child that ends with this process. */
export function child([program, ...args], stdio = 'ignore') {
  // Node reads these certificates at each start, which would pad every Node program's time alike.
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
  const started = spawn(program, args.map(String), { stdio, env });
  children.add(started.once('exit', () => children.delete(started)));
  return started;
}

/** Starts a subject. Its time to ready runs from the spawn until each of its ports accepts. */
export async function launch(subject, upstream, folder) {
  const place = { port: await freePort(), control: await freePort(), upstream, folder };
  const command = subject.command(place);
  const started = performance.now();
  const running = child(command);
  const exited = once(running, 'exit');
  await waitForPort(place.port);
  if (subject.hasControl) await waitForPort(place.control);
  const readyMs = performance.now() - started;
  await subject.prepare?.(place);
  const stop = () => (running.kill('SIGKILL'), exited);
  return { ...subject, ...place, pid: running.pid, readyMs, stop };
}

/** In MB, from Linux's /proc: `VmHWM` is the peak, and `VmRSS` the present. */
export function memoryOf(pid, field) {
  const file = `/proc/${pid}/status`;
  return existsSync(file)
    ? (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(file, 'utf8'))?.[1]) * 1024) / 1e6
    : NaN;
}
