// The proxies that are measured, and how to start each one. A workload asks for one of four setups:
//
//   plain     a reverse proxy with its default settings
//   storing   the same, recording whole bodies if it can
//   model     the same, in front of a model's API
//   forward   a forward proxy that ends TLS
//
// A proxy that lacks a setup skips those workloads. Setups that are the same object share a process.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { ControlClient } from '../dist/index.js';
import { here } from './processes.js';

const node = process.execPath;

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

/** The setup for a built copy of faultline. `prepare` is given its ready line. */
export const faultline = (flags = [], { root = here('..'), prepare = () => {} } = {}) => ({
  prepare,
  command: ({ port, upstream, folder }) => [
    node,
    join(root, 'dist/cli/main.js'),
    'serve',
    `--listen=${port}`,
    '--control=0',
    `--upstream=${upstream}`,
    `--captures=${folder}`,
    ...flags,
  ],
});

/** Opens an attempt with rules that never fire, so that the cost of matching them is measured. */
function armIdleRules(...rules) {
  const match = { method: 'POST', path: '/api/session/*/prompt' };
  const attempt = { rules: [...rules, { id: 'by-path', match, action: 'reset' }] };
  return ({ control }) => new ControlClient(control).attempt(attempt);
}

function faultlineSetups(root) {
  const openCode = { root, prepare: armIdleRules('fail-m', 'turn-end-lost') };
  const lostError = { id: 'lost-error', match: { message: { type: 'error' } }, action: 'drop' };
  return {
    plain: faultline([], openCode),
    storing: faultline(['--bodies=full'], openCode),
    model: faultline(['--profile=http'], { root, prepare: armIdleRules(lostError) }),
    forward: faultline(['--forward'], openCode),
  };
}

/** A peer runs with the same settings for every workload but `forward`. */
function peerSetups(reverseCommand, forwardCommand) {
  const plain = { command: reverseCommand };
  const forward = forwardCommand && { command: forwardCommand };
  return { plain, storing: plain, model: plain, forward };
}

function lastRelease(root) {
  const { plain, storing } = faultlineSetups(root);
  const version = () => versionOf(root);
  return { name: 'last release', isInstalled: !!root, version, setups: { plain, storing } };
}

const fastifyPlugin = () => ({
  name: '@fastify/http-proxy',
  isInstalled: true,
  version: () => versionOf(here('../node_modules/@fastify/http-proxy')),
  setups: peerSetups(({ port, upstream }) => [node, here('peer.js'), 'plugin', port, upstream]),
});

const nginx = (program) => ({
  name: 'nginx',
  isInstalled: !!program,
  warmUpFactor: 0,
  version: () => printedVersion(program, '-v'),
  setups: peerSetups((place) => [program, '-e', 'stderr', '-c', nginxConfig(place)]),
});

function wireMock(java, root) {
  const jarName = () => readdirSync(join(root, 'build')).find((name) => name.endsWith('.jar'));
  return {
    name: 'WireMock',
    isInstalled: !!java && !!root,
    // Java's compiler takes longer than V8's to reach full speed.
    warmUpFactor: 2,
    version: () => versionOf(root),
    setups: peerSetups(({ port, upstream, folder }) => [
      java,
      '-jar',
      join(root, 'build', jarName()),
      `--port=${port}`,
      '--bind-address=127.0.0.1',
      `--root-dir=${folder}`,
      `--proxy-all=${upstream}`,
      '--max-request-journal-entries=1000',
      '--disable-gzip',
      '--container-threads=50',
      '--disable-connection-reuse=false',
    ]),
  };
}

function mockttp(root) {
  const command = ({ port, upstream, folder }) => [
    node,
    here('peer.js'),
    'mockttp',
    port,
    upstream,
    root,
    join(folder, 'log'),
  ];
  return {
    name: 'Mockttp',
    isInstalled: !!root,
    version: () => versionOf(root),
    setups: peerSetups(command, (place) => [...command(place), place.key, place.trusted]),
  };
}

function mitmdump(program) {
  const command = (mode, { port, folder }) => [
    program,
    '-q',
    `--mode=${mode}@127.0.0.1:${port}`,
    `--save-stream-file=${join(folder, 'flows')}`,
    `--set=confdir=${folder}`,
  ];
  return {
    name: 'mitmdump',
    isInstalled: !!program,
    warmUpFactor: 0,
    version: () => printedVersion(program, '--version'),
    setups: peerSetups(
      (place) => command(`reverse:${place.upstream}`, place),
      (place) => [
        ...command('regular', place),
        `--set=ssl_verify_upstream_trusted_ca=${place.trusted}`,
      ],
    ),
  };
}

/** faultline comes first. `released` is the folder of a built earlier release, if there is one. */
export function subjects(released) {
  const root = here('..');
  return [
    {
      name: 'faultline',
      isInstalled: true,
      version: () => versionOf(root),
      setups: faultlineSetups(root),
    },
    lastRelease(released),
    fastifyPlugin(),
    nginx(onPath('nginx')),
    wireMock(onPath('java'), peerPackage('wiremock')),
    mockttp(peerPackage('mockttp')),
    mitmdump(onPath('mitmdump')),
  ];
}
