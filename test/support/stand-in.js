import { profiles } from '../../dist/integrations/profiles.js';
import { standInOn } from '../../dist/integrations/demo/index.js';
import { loadSdk } from '../../dist/integrations/demo/sdk.js';
import { run } from '../../dist/runner/run.js';
import { cli, scratch } from './proxy.js';

const quiet = () => undefined;

/** `connect(url, headers)` makes a client with OpenCode's own library. */
export const connect = await loadSdk(quiet);

/** Makes one of the demo's stand-ins for T3, and opens its event stream. */
export async function connected(t, Client, proxy, fixture) {
  const client = new Client(connect(proxy.proxy, fixture.opencode.headers));
  t.teardown(() => client.events.close());
  await client.events.open();
  return client;
}

/** Runs scenarios on a stand-in as the side `after`. Returns the capture, and each scenario's last attempt. */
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
