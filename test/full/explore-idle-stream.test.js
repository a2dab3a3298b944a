import t from 'tap';
import { faultline } from '../support/planted.js';
import { httpUpstream, sendJson } from '../support/servers.js';

/** Subscribes to notifications, which never come, and reads a list. */
const CLIENT = `
  const [bug] = process.argv.slice(1);
  async function get(path, timeoutMs) {
    const signal = AbortSignal.timeout(timeoutMs);
    const reply = await fetch(process.env.FAULTLINE_PROXY_URL + path, { signal });
    if (!reply.ok) throw new Error('refused');
    return reply;
  }
  try {
    const notifications = (await get('/notifications', 2500)).text();
    if (bug !== 'ignores-the-stream') notifications.catch(() => {});
    console.log(String(await (await get('/items', 1000)).json()));
    process.exit(0);
  } catch {
    process.exit(1);
  }
`;

t.test('a subscription that sends no event is cut too', async (t) => {
  const { url } = await httpUpstream(t, (request, response) => {
    if (request.url === '/items') return sendJson(response, ['pen', 'ink']);
    response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
  });
  const client = [process.execPath, '--input-type=module', '--eval', CLIENT];
  const argumentsFor = (bug) => [
    '--upstream',
    url,
    '--patience',
    '4s',
    '--jobs',
    '4',
    '--',
    ...client,
    bug,
  ];

  const { findings, scenarios } = await faultline('explore', ...argumentsFor('ignores-the-stream'));
  t.strictSame(
    findings.map(({ kind }) => kind),
    ['crash'],
  );
  t.match(findings[0].description, 'the stream of GET /notifications is cut while it is idle');
  t.match(await faultline('run', '--rules', scenarios, ...argumentsFor('none')), { code: 0 });
});
