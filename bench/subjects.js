import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { ControlClient } from '../dist/index.js';

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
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

const faultline = (bodies) => ({
  name: bodies === 'full' ? 'faultline --bodies full' : 'faultline',
  version: () => versionOf(here('..')),
  command: ({ port, control, upstream, folder }) => [
    node,
    here('../dist/cli/main.js'),
    'serve',
    ...Object.entries({ listen: port, control, upstream, bodies, captures: folder }).map(
      ([flag, value]) => `--${flag}=${value}`,
    ),
  ],
  async prepare({ control }) {
    const byPath = {
      id: 'by-path',
      match: { method: 'POST', path: '/api/session/*/prompt' },
      action: 'reset',
    };
    await waitForPort(control);
    await new ControlClient(`http://127.0.0.1:${control}`).attempt({
      rules: ['fail-m', 'turn-end-lost', byPath],
    });
  },
});

/** `needs` is undefined for a peer that is not installed. */
export function subjects() {
  const [nginx, mitmdump, java] = ['nginx', 'mitmdump', 'java'].map(onPath);
  const [mockttp, wiremock] = ['mockttp', 'wiremock'].map(peerPackage);
  const jar = () =>
    join(
      wiremock,
      'build',
      readdirSync(join(wiremock, 'build')).find((name) => name.endsWith('.jar')),
    );
  return [
    { ...faultline('facts'), needs: node },
    { ...faultline('full'), needs: node },
    {
      name: 'bare @fastify/http-proxy',
      needs: node,
      version: () => versionOf(here('../node_modules/@fastify/http-proxy')),
      command: ({ port, upstream }) => [node, here('peer.js'), 'plugin', port, upstream],
    },
    {
      name: 'nginx',
      needs: nginx,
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

/** A child that ends with this process. */
export function child([program, ...args], stdio = 'ignore') {
  const started = spawn(program, args.map(String), { stdio });
  process.on('exit', () => started.kill('SIGKILL'));
  return started;
}

/** Starts a subject. Its time to ready runs from the spawn to the first accepted connection. */
export async function launch(subject, upstream, folder) {
  const place = { port: await freePort(), control: await freePort(), upstream, folder };
  const command = subject.command(place);
  const started = performance.now();
  const { pid } = child(command);
  await waitForPort(place.port);
  const readyMs = performance.now() - started;
  await subject.prepare?.(place);
  return { name: subject.name, version: subject.version(), port: place.port, pid, readyMs };
}

/** In MB, from Linux's /proc: `VmHWM` is the peak, and `VmRSS` the present. */
export function memoryOf(pid, field) {
  const file = `/proc/${pid}/status`;
  return existsSync(file)
    ? (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(file, 'utf8'))?.[1]) * 1024) / 1e6
    : NaN;
}
