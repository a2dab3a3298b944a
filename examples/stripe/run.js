// Finds a published bug in stripe 22.5.0, and then shows that 22.6.0 has fixed it.
// The report is https://github.com/stripe/stripe-node/issues/2808. Usage: faultline example stripe
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { installClient } from '../install.js';

const FAULTLINE = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const CLIENT = new URL('client.js', import.meta.url);

/** Prints a faultline command and runs it. Returns its exit code and the line of JSON on its stdout. */
async function faultline(...args) {
  console.error(`\n$ faultline ${args.join(' ')}`);
  const child = spawn(process.execPath, [FAULTLINE, ...args], { stdio: ['ignore', 'pipe', 2] });
  const [[code], line] = await Promise.all([once(child, 'exit'), text(child.stdout)]);
  if (line === '' || code > 1) process.exit(code ?? 1);
  return { code, ...JSON.parse(line) };
}

const buggy = await installClient(CLIENT, ['stripe@22.5.0']);
const fixed = await installClient(CLIENT, ['stripe@22.6.0']);

// This stands in for Stripe's API, and accepts every charge.
const server = createServer((_request, response) => {
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ id: 'ch_1', object: 'charge', status: 'succeeded' }));
});
await once(server.listen(0, '127.0.0.1').unref(), 'listening');
const flags = ['--upstream', `http://127.0.0.1:${server.address().port}`, '--patience', '8s'];

const search = await faultline('explore', ...flags, '--jobs', '4', '--', 'node', buggy);
if (!search.findings?.length) process.exit(1);

console.error('\nEach finding is also a test. These are the same tests on the fixed release:');
const retest = await faultline('run', ...flags, '--rules', search.scenarios, '--', 'node', fixed);
process.exit(retest.code);
