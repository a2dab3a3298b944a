// How the search plans, and how it tells a client's bugs from its ordinary variation.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { faultline, plantedDriver } from '../support/planted.js';
import { recordsOf, scratch } from '../support/proxy.js';
import { httpUpstream, sendJson } from '../support/servers.js';

t.jobs = 4;
t.setTimeout(900_000);
const explore = (bug, ...more) => faultline('explore', ...plantedDriver(bug), ...more);

t.test('a correct client gives no finding, and the same plan each time', async (t) => {
  const [first, second] = [await explore('none'), await explore('none')];
  t.match(first, { code: 0, skipped: 0 });
  t.strictSame([first.findings, second.findings], [[], []]);
  const plan = ({ captures }) =>
    recordsOf(captures[0], 'attempt.start')
      .filter(({ attempt }) => attempt.startsWith('trial'))
      .map(({ rules }) => rules);
  t.equal(plan(first).length, first.tried + first.skipped);
  t.strictSame(plan(first), plan(second));
  t.match(first.markdown, /\| GET \/items \| same \(L\d+\) /);
  t.match(first.markdown, /For you to judge[^]*GET \/items gets an empty list.*Ordered/);
  t.match(readFileSync(join(dirname(first.report), 'report.html'), 'utf8'), 'Steps by faults');
});

t.test('a result that varies by itself is reported, and is no finding', async (t) => {
  const { code, findings, markdown } = await explore('varies');
  t.strictSame([code, findings], [0, []]);
  t.match(markdown, 'result varies with no fault');
});

t.test('what the depth or the budget leaves out is not reported as correct', async (t) => {
  const shallow = await explore('fallback', '--depth', '1');
  t.strictSame(shallow.findings, []);
  const hurried = await explore('no-timeout', '--budget', '1ms');
  t.match(hurried, {
    tried: 0,
    markdown: /Nothing was tested[^]*GET \/items gets no answer: the budget ran out/,
  });
  t.ok(hurried.skipped > 10);
});

t.test('a command is explored, and its cache is emptied between trials', async (t) => {
  const { url } = await httpUpstream(t, (_request, response) => sendJson(response, { ok: true }));
  const common = ['explore', '--upstream', url, '--patience', '5s', '--side'];
  const cache = '"$FAULTLINE_STATE_DIR/down"';
  const read = 'curl -fsS -m 2 "$FAULTLINE_PROXY_URL/users/42"';
  const { findings } = await faultline(
    ...common,
    `a=test ! -e ${cache} && ${read} || ! touch ${cache}`,
  );
  t.match(findings, [{ kind: 'poisoned', description: 'GET /users/*' }]);

  t.match(await faultline(...common, 'a=false'), {
    code: 1,
    stderr: 'never completes',
    markdown: 'The search stopped: the client never completes',
  });
  t.match(await faultline(...common, 'a=true'), { code: 1, stderr: 'sent nothing' });
  t.match(await faultline(...common, 'a=true', '--side', 'b=true'), {
    code: 2,
    stderr: 'one side',
  });
});

t.test(
  'side by side, a hang that holds up other trials is not blamed on their faults',
  async (t) => {
    const { url } = await httpUpstream(t, (_request, response) => response.end('ok'));
    // It takes one job at a time, and has a timeout only for the second of a job's two reads.
    const module = `export default () => {
    let [queue, count] = [Promise.resolve(), 0];
    const job = async (directory, { proxyUrl, signal }) => {
      const read = (path, signal) => fetch(proxyUrl + path + '?location[directory]=' + directory, { signal });
      await read('/first', signal);
      await read('/second', AbortSignal.timeout(2500));
      return { status: 'completed', text: '' };
    };
    return { lanes: 4, prepare(_, __, directory = '/d' + count++) {
      const failed = () => ({ status: 'failed', text: '' });
      return { directory, act: (turn) => (queue = queue.then(() => job(directory, turn)).catch(failed)) };
    } };
  }`;
    const file = join(scratch({ 'lanes.mjs': module }), 'lanes.mjs');
    const { findings, markdown } = await faultline(
      'explore',
      `--driver=${file}`,
      `--upstream=${url}`,
      '--patience=8s',
      '--side=a=x',
    );
    t.strictSame(
      findings.map(({ scenario }) => scenario),
      ['blocks-others-GET-first-no-answer', 'stuck-GET-first-no-answer'],
    );
    t.match(markdown, /\| GET \/second( \| \w+ \(L\d+\)){5} \| failed \(L/);
  },
);

/** Explores a client whose `act` is this code. `call(path, method)` throws unless it gets a 200. */
async function exploreCode(t, code) {
  const { url } = await httpUpstream(t, (_request, response) => response.end('ok'));
  const module = `let runs = 0;
    export default () => ({ async act({ proxyUrl }) {
      const call = async (path, method) => {
        const reply = await fetch(proxyUrl + path, { method, signal: AbortSignal.timeout(1500) });
        if (reply.status === 429) await new Promise((go) => setTimeout(go, 1000 * reply.headers.get('retry-after')));
        if (!reply.ok) throw new Error('refused');
        return reply.text();
      };
      try { return { status: 'completed', text: await (async () => { ${code} })() }; }
      catch { return { status: 'failed', text: '' }; }
    } });`;
  const file = join(scratch({ 'client.mjs': module }), 'client.mjs');
  const found = await faultline(
    'explore',
    `--driver=${file}`,
    `--upstream=${url}`,
    '--patience=5s',
    '--side=a=x',
  );
  return { ...found, ids: found.findings.map(({ scenario }) => scenario) };
}

t.test('a result that changes once, as with a clock, is no poisoning', async (t) => {
  const { ids, skipped, markdown } = await exploreCode(
    t,
    "const late = ++runs > 6; return await call('/a') + late",
  );
  t.strictSame([ids, skipped], [[], 0]);
  t.match(markdown, /\| GET \/a \| failed[^]*result varied/);
});

t.test('a bug in the last of several like requests is found', async (t) => {
  const { findings } = await exploreCode(
    t,
    "return await call('/n/1') + await call('/n/2') + await call('/n/3').catch(() => '')",
  );
  t.match(findings, [{ kind: 'wrong-result', description: 'When GET /n/* no. 3 ' }]);
});

t.test('a wrong result shows although the right one holds a credential', async (t) => {
  const { ids } = await exploreCode(
    t,
    "return await call('/a').catch(() => 'none') + ' password=hunter2-hunter2'",
  );
  t.match(ids, [/^wrong-result-GET-a/]);
});

t.test(
  'a log of each failure is no repeated write, and a write that never went is shown',
  async (t) => {
    const { ids, markdown } = await exploreCode(
      t,
      `
    const read = () => call('/a').catch((error) => call('/log', 'POST').then(() => Promise.reject(error)));
    await read().catch(read);
    await call('/save', 'POST').catch(() => {});
    return 'saved';`,
    );
    t.strictSame(ids, []);
    t.match(markdown, /When POST \/save gets an error, .*never got that write/);
  },
);
