// What the t3 driver accepts in a scenario's `setup`. test/full/t3-scripts.test.js runs the scripts.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { StandInModel } from '../dist/integrations/opencode/launcher/stand-in-model.js';
import { ASK } from '../dist/integrations/opencode/launcher/stand-in-prompts.js';
import { openCode } from '../dist/integrations/opencode/profile/index.js';
import { whyNotServed } from '../dist/integrations/t3/driver/plan.js';
import { allowedCommands, checkScripts } from '../dist/integrations/t3/driver/script.js';
import { cli, scratch } from './support/proxy.js';

const fileWith = (step, key = 'script') => `scenarios:
  - id: one
    setup:
      ${key}:
        - { send: hello }
        - ${step}
    expect: { any: [] }
`;

t.test('a wrong step is refused with its file and line', async (t) => {
  for (const [step, problem, key] of [
    ['stpo', 'unknown step "stpo"; did you mean "stop"'],
    ['{ sned: hello }', 'unknown step "sned"; did you mean "send"'],
    ['{ levitate: 1 }', 'unknown step "levitate"; expected one of: send, wait'],
    ['constructor', 'unknown step "constructor"'],
    ['{ wait: ned }', 'did you mean "end"'],
    ['wait', 'expected one of: running, end'],
    ['{ send: hello, modle: slow }', 'unknown field "modle"; did you mean "model"'],
    ['{ send: hello, model: fast }', 'unknown value "fast"'],
    ['{ send: hello, wait: end }', 'unknown field "wait"'],
    ['{ stop: false }', 'takes no value'],
    ['{ wait: end, label: P }', 'goes only with wait: fault'],
    ['{ thread: b, worktree: true }', 'needs a branch'],
    ['{ checkout: --orphan }', 'expected a branch name'],
    ['[stop]', 'expected a step'],
    ['{ wait: fault }', 'works only in "script"', 'before'],
  ]) {
    const file = join(scratch({ 'mine.yaml': fileWith(step, key) }), 'mine.yaml');
    t.throws(
      () => checkScripts(openCode, [file]),
      new RegExp(`mine.yaml:6:\\d+: .*${problem}`),
      step,
    );
  }
});

t.test('the refusal comes before T3 is started', async (t) => {
  const cwd = scratch({ 'mine.yaml': fileWith('stpo') });
  const side = 't3=sh -c "touch $PWD/started"'.replace('$PWD', cwd);
  const flags = ['--driver', 't3', '--side', side, '--rules', 'mine.yaml'];
  const { code, stderr } = await cli(['run', ...flags], { cwd });
  t.equal(code, 2);
  t.match(stderr, 'mine.yaml:6:11: scenarios[0].setup.script[1]: unknown step');
  t.notOk(existsSync(join(cwd, 'started')));
});

t.test("check refuses a wrong step too, but leaves another driver's `script` alone", async (t) => {
  const other = 'scenarios: [{ id: other, setup: { script: ./mine.sh, before: [anything] } }]';
  const cwd = scratch({ 'mine.yaml': fileWith('stpo'), 'other.yaml': other });
  t.match(await cli(['check', 'mine.yaml'], { cwd }), { code: 2, stderr: /mine\.yaml:6:11: / });
  t.equal((await cli(['check', 'other.yaml'], { cwd })).code, 0);
});

t.test('a misspelt key of setup is a warning, before T3 is started', async (t) => {
  const cwd = scratch({
    'mine.yaml': fileWith('stop', 'scirpt'),
    'other.yaml': fileWith('stop', 'seeds'),
  });
  const warning = /warning: mine\.yaml:4:7: setup: unknown hint "scirpt"; did you mean "script"/;
  t.match(await cli(['check', 'mine.yaml'], { cwd }), { code: 0, stderr: warning });
  t.notMatch((await cli(['check', 'other.yaml'], { cwd })).stderr, 'warning');
  const flags = ['--driver', 't3', '--side', 't3=false', '--rules', 'mine.yaml'];
  t.match((await cli(['run', ...flags], { cwd })).stderr, warning);
});

const ownAgent = { generation: 1, own: {} };
const why = (setup, agent = ownAgent, commands = new Set()) =>
  whyNotServed({ id: 'one', setup }, agent, commands);

t.test('a scenario with an unknown or conflicting hint is not served', async (t) => {
  t.equal(why({ followUp: true, again: true, release: { after: 'text' } }), undefined);
  t.match(
    why({ followup: true, worktree: 'deleted' }),
    /"followup"; did you mean "followUp".*"worktree"/,
  );
  t.match(why({ worktree: 'deleted' }), '"worktree"');
  t.match(why({ thread: 'old' }), 'setup: thread');
  t.match(why({ script: ['send'], followUp: true }), 'followUp: cannot go with a script');
  t.match(why({ script: ['stop'] }), 'needs a "send" step');
});

t.test('an upstream serves only what needs no stand-in and no restart', async (t) => {
  const upstream = { generation: 2 };
  const whyNot = (scenario, agent = upstream) => whyNotServed(scenario, agent, new Set());
  t.equal(whyNot({ id: 'R01', message: 'hello' }), undefined);
  t.match(whyNot({ id: 'one', message: 'Reply at length.' }), 'stand-in');
  t.match(why({ stopAt: 'running' }, upstream), 'stand-in');
  t.match(why({ script: [{ send: 'hello', model: 'error' }] }, upstream), 'stand-in');
  t.match(why({ opencode: 'restarted' }, upstream), 'restart');
  t.match(whyNot({ id: 'R19-attachment' }, { generation: 1 }), 'need OpenCode 2.x');
});

t.test('a shell step runs only from a file that is named on the command line', async (t) => {
  const folder = scratch({ 'mine.yaml': fileWith('{ shell: ls }') });
  const file = join(folder, 'mine.yaml');
  const whyNot = (rules, commandLine) =>
    why({ script: ['send', { shell: 'ls' }] }, ownAgent, allowedCommands(rules, commandLine));
  t.equal(whyNot([file], ['--rules', file]), undefined);
  t.equal(whyNot([file], [`--rules=${file}`]), undefined);
  t.match(whyNot([folder], ['--rules', folder]), 'named on the command line', 'in a folder');
  t.match(whyNot([file], []), 'named on the command line', 'from FAULTLINE_RULES');
  t.match(why({ before: [{ shell: 'ls' }] }), 'named on the command line', 'in "before"');
});

t.test('the stand-in model obeys only the latest prompt', async (t) => {
  const model = await new StandInModel().start();
  t.teardown(() => model.close());
  const tools = [{ function: { name: 'read', parameters: { required: ['filePath'] } } }];
  const user = (content) => ({ role: 'user', content });
  const ask = async (...messages) => {
    const reply = await fetch(model.url, {
      method: 'POST',
      body: JSON.stringify({ tools, messages }),
    });
    return `${reply.status} ${await reply.text()}`;
  };
  t.match(await ask(user(ASK.error)), /^400 /);
  t.match(await ask(user(ASK.tool)), /"name":"read".*filePath.*notes\.txt/);
  t.match(await ask(user(ASK.tool), { role: 'tool', content: 'A file.' }), 'Done.');
  for (const earlier of [model.slowMessage().text, ASK.error, ASK.tool])
    t.match(await ask(user(earlier), user('again')), /^200 .*Done\./);
});
