import { TestBed } from '../../dist/programs/bed.js';
import { cachedOpenCode } from '../../dist/programs/opencode-binary.js';

/** The real OpenCode with a stand-in model. If it cannot be fetched or started, the test fails. */
export async function realOpenCode(t) {
  const bed = await TestBed.create(await cachedOpenCode((text) => t.comment(text)));
  t.teardown(() => bed.close());
  await bed.opencode.start();
  return bed;
}

/** A stand-in client with its event stream open. */
export async function connected(t, Client, proxy, bed) {
  const client = new Client(proxy.proxy, bed.opencode.headers);
  t.teardown(() => client.events.close());
  await client.events.open();
  return client;
}
