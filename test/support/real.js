// Starts the real programs, offline. The package does not export its launchers, so tests reach them here.
import { OpenCodeFixture } from '../../dist/integrations/opencode/launcher/fixture.js';
import { cachedOpenCode } from '../../dist/integrations/opencode/launcher/binary.js';
import { cachedT3 } from '../../dist/integrations/t3/launcher/binary.js';
import { T3Server } from '../../dist/integrations/t3/launcher/server.js';
import { T3Client } from '../../dist/integrations/t3/driver/client.js';
import { scratch } from './proxy.js';

/** A throwaway home and a stand-in model for the real OpenCode, whose server is not yet started. */
export async function openCodeFixture(t, generation = 2) {
  const binary = await cachedOpenCode((text) => t.comment(text), undefined, generation);
  const fixture = await OpenCodeFixture.create(binary, generation);
  t.teardown(() => fixture.close());
  return fixture;
}

/** The real OpenCode with a stand-in model. If it cannot be fetched or started, the test fails. */
export async function realOpenCode(t, generation = 2) {
  const fixture = await openCodeFixture(t, generation);
  await fixture.opencode.start();
  return fixture;
}

/** Starts the real T3, set up to reach the fixture's OpenCode at `url`. */
export async function realT3(t, fixture, url) {
  const server = new T3Server({
    command: [await cachedT3((text) => t.comment(text))],
    home: scratch(),
    opencode: { url, password: fixture.opencode.password },
  });
  t.teardown(() => server.close());
  await server.start();
  return server;
}

/** Connects to that T3 as a user would, directly or through a proxy at `url`. */
export async function t3User(t, server, url = server.url) {
  const user = await T3Client.connect(url, server.token);
  t.teardown(() => user.close());
  await user.providerReady();
  return user;
}
