// Explores an agent that calls a model and a ticket service, with a planted bug on each link.
import { join } from 'node:path';
import t from 'tap';
import { faultline } from '../support/planted.js';
import { scratch } from '../support/proxy.js';
import { httpUpstream, sendJson } from '../support/servers.js';

t.setTimeout(300_000);

const AGENT = `
async function post(url, body) {
  const init = { method: 'POST', headers: { 'content-type': 'application/json' } };
  return fetch(url, { ...init, body: JSON.stringify(body), signal: AbortSignal.timeout(1500) });
}

// The first bug: an error from the model is taken for an answer with no text.
async function ask(content) {
  const messages = [{ role: 'user', content }];
  const reply = await post(process.env.MODEL + '/chat/completions', { model: 'm', messages });
  return (await reply.json()).choices?.[0].message.content ?? '';
}

// The second bug: a write whose reply was lost is sent again with no idempotency key.
async function openTicket(title) {
  const send = () => post(process.env.TICKETS + '/tickets', { title });
  const reply = await send().catch(send);
  if (!reply.ok) throw new Error('no ticket');
  await reply.json();
}

try {
  await openTicket(await ask('Name the problem.'));
  console.log(await ask('Tell the user.'));
} catch {
  process.exitCode = 1;
}
`;

t.test('two --upstream flags are enough to find the bug on each link', async (t) => {
  const choices = [{ message: { content: 'The printer is on fire.' }, finish_reason: 'stop' }];
  const model = await httpUpstream(t, (_request, response) => sendJson(response, { choices }));
  const tickets = await httpUpstream(t, (_request, response) => sendJson(response, { id: 1 }));
  const agent = join(scratch({ 'agent.mjs': AGENT }), 'agent.mjs');
  const { findings, stderr } = await faultline(
    'explore',
    `--upstream=MODEL=${model.url}/v1`,
    `--upstream=TICKETS=${tickets.url}`,
    '--',
    process.execPath,
    agent,
  );
  t.match(findings, [
    { kind: 'repeated-write', description: /TICKETS.*POST \/tickets/ },
    { kind: 'wrong-result', description: /MODEL.*POST \/v1\/chat\/completions/ },
  ]);
  t.equal(findings.length, 2, 'there is no other finding', { stderr });
});
