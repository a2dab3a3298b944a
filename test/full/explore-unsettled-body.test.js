import t from 'tap';
import { faultline } from '../support/planted.js';
import { httpUpstream, sendJson } from '../support/servers.js';

/** Once a reply has begun, it waits only for `end`, which neither a cut nor its own timeout sends. */
const CLIENT = `
  import { get } from 'node:http';
  const text = await new Promise((resolve) => {
    const request = get(process.env.FAULTLINE_PROXY_URL + '/items', { timeout: 1000 }, (reply) => {
      if (reply.statusCode !== 200) process.exit(1);
      request.removeAllListeners('error').on('error', () => {});
      let body = '';
      reply.on('data', (chunk) => (body += chunk)).on('end', () => resolve(body));
    });
    request.on('timeout', () => request.destroy()).on('error', () => process.exit(1));
  });
  process.exit(text.endsWith(']') ? 0 : 1);
`;

t.test('a promise left pending by a cut body and by a stalled one is one finding', async (t) => {
  const { url } = await httpUpstream(t, (_request, response) => sendJson(response, ['pen', 'ink']));
  const client = [process.execPath, '--input-type=module', '--eval', CLIENT];
  const flags = ['--upstream', url, '--patience', '4s', '--jobs', '4'];
  const { findings } = await faultline('explore', ...flags, '--', ...client);
  t.equal(findings.length, 1);
  const descriptions = [findings[0], ...findings[0].related].map((each) => each.description).join();
  t.match(descriptions, /is cut off halfway|is reset halfway/);
  t.match(descriptions, /stalls halfway/);
});
