import { profiles } from '../../dist/integrations/profiles.js';
import { standInOn } from '../../dist/integrations/demo/index.js';
import { loadSdk } from '../../dist/integrations/demo/sdk.js';
import { run } from '../../dist/runner/run.js';
import { cli, scratch } from './proxy.js';

const quiet = () => undefined;

/** OpenCode's own client library, at an address and with headers. */
export const connect = await loadSdk(quiet);

/** A stand-in client with its event stream open. */
export async function connected(t, Client, proxy, fixture) {
  const client = new Client(connect(proxy.proxy, fixture.opencode.headers));
  t.teardown(() => client.events.close());
  await client.events.open();
  return client;
}

/** Runs scenarios on a stand-in as the side `after`. Gives the capture, and each one's last attempt. */
export async function audit(fixture, Client, scenarios, { tries = 20, adapt = (it) => it } = {}) {
  const { captures, error } = await run({
    profiles,
    driver: async (_, side) => adapt(await standInOn(fixture, Client, side)),
    sides: [['after', Client.name]],
    scenarios,
    tries,
    serve: { captures: scratch(), bodies: 'full' },
    patienceMs: 60_000,
    setUpMs: Infinity,
    say: quiet,
    signal: new AbortController().signal,
  });
  if (error) throw error;
  const { attempts } = JSON.parse((await cli(['report', ...captures, '--format', 'json'])).stdout);
  const last = (row) => attempts.findLast(({ id }) => id.startsWith(`${row}-after-`));
  return { capture: captures[0], attempts: scenarios.map(last) };
}
