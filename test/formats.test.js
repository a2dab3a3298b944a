import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { Validator } from '@seriousme/openapi-schema-validator';
import Ajv from 'ajv';
import Ajv2020 from 'ajv/dist/2020.js';
import t from 'tap';
import { parse } from 'yaml';
import {
  cli,
  manifestOf,
  proxyTo,
  proxyToMock,
  recordsOf,
  root,
  scratch,
} from './support/proxy.js';
import { actionNames, recordTypes, schemas } from './support/schemas.js';

const samples = join(root, 'test/samples');
const compiled = (name) => new Ajv({ strict: false }).compile(schemas[name]);
const yamlOf = (file) => parse(readFileSync(file, 'utf8'));

// The samples are as a release wrote them. They never change; a new release gets a new folder.
const sampleFiles = readdirSync(samples, { recursive: true }).map((path) => join(samples, path));

for (const capture of sampleFiles.filter((path) => path.endsWith('manifest.json')).map(dirname)) {
  t.test(
    `the capture ${relative(samples, capture)} still verifies, exports and gives the same summaries`,
    async (t) => {
      t.equal((await cli(['verify', capture])).code, 0);
      t.equal((await cli(['export', capture])).code, 0);
      const { attempts } = JSON.parse((await cli(['report', capture, '--format', 'json'])).stdout);
      const recorded = new Map(
        recordsOf(capture, 'attempt.end').map((end) => [end.attempt, end.summary ?? end.withheld]),
      );
      t.equal(attempts.length, recorded.size);
      for (const attempt of attempts) t.has(attempt, recorded.get(attempt.id), attempt.id);
    },
  );
}

t.test('the sample rule files are still valid', async (t) => {
  for (const file of sampleFiles.filter((path) => path.endsWith('.yaml')))
    t.equal((await cli(['check', file])).code, 0, relative(samples, file));
});

t.test('a capture of the first release can still be published and replayed', async (t) => {
  const capture = join(samples, 'format-1/capture');
  t.equal((await cli(['publish', capture, '--out', scratch()])).code, 0);
  const replay = await proxyTo(t, undefined, { replay: { capture, attempt: 'cold' } });
  t.same((await replay.t3('/project').skills()).json.data, []);
});

t.test('the samples hold every record type and every action', async (t) => {
  const folder = join(samples, 'format-1');
  const types = ['capture', 'published']
    .flatMap((name) => recordsOf(join(folder, name)))
    .map(({ type }) => type);
  t.same(new Set(types), new Set(recordTypes));
  t.same(
    new Set(yamlOf(join(folder, 'rules.yaml')).rules.map(({ action }) => action)),
    new Set(actionNames),
  );
});

t.test('the JSON Schemas accept our files, and refuse mistakes', async (t) => {
  const [rules, record, manifest] = ['rules', 'record', 'manifest'].map(compiled);
  const files = [
    ...readdirSync(join(root, 'rules')).map((name) => join(root, 'rules', name)),
    join(samples, 'format-1/rules.yaml'),
  ];
  for (const file of files) t.ok(rules(yamlOf(file)), file, { errors: rules.errors });
  for (const rule of [{ action: 'fial' }, { action: 'fail', staus: 1 }, { action: 'delay' }])
    t.notOk(rules({ rules: [{ id: 'r', ...rule }] }));
  const capture = join(samples, 'format-1/capture');
  t.same(
    recordsOf(capture).filter((line) => !record({ ...line, later: 1 })),
    [],
  );
  t.notOk(record({ ...recordsOf(capture, 'response')[0], injected: 'no' }));
  t.ok(manifest(manifestOf(capture)));
});

t.test('openapi.json is valid, and every route’s reply fits its schema', async (t) => {
  const { proxy } = await proxyToMock(t);
  const { json: document } = await proxy.api('GET', '/openapi.json');
  t.match(await new Validator().validate(document), { valid: true });
  const bodies = {
    '/rules': { id: 'x', action: 'reset' },
    '/attempts': { id: 'x', scenario: 'R09', side: 'after' },
    '/notes': { name: 'n' },
    '/files': 'a log',
    '/runs': { name: 'n' },
  };
  const calls = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => [method, path]),
  );
  const lateness = ([method, path]) => (path === '/runs' ? 2 : Number(method === 'delete'));
  for (const [method, path] of calls.sort((a, b) => lateness(a) - lateness(b))) {
    if (path === '/attempts/{id}') await proxy.t3().resolve();
    const url =
      path.replace(/\{\w+\}/g, 'x') +
      ({ '/wait': '?type=run.start&after=0', '/files': '?name=log' }[path] ?? '');
    const { status, json } = await proxy.api(
      method.toUpperCase(),
      url,
      method === 'post' ? bodies[path] : undefined,
    );
    const { content } = document.paths[path][method].responses[status];
    const schema = content['application/json']?.schema ?? {};
    t.ok(new Ajv2020({ strict: false }).validate(schema, json), `${method} ${path}`);
  }
});
