/**
 * The driver behind `faultline demo`. It audits a real OpenCode 2.x without needing T3.
 *
 * In T3's place it runs a small stand-in client (`client.ts`) in two builds. The `before` build has
 * the bug that the skill audit looks for: it trusts a skill list that OpenCode sent while it was
 * still scanning the directory. The `after` build has the fix. `scenario-player.ts` sets up each
 * scenario and has the client send its message through the proxy.
 */
import { OpenCodeFixture } from '../opencode/launcher/fixture.js';
import { cachedOpenCode, givenOpenCode } from '../opencode/launcher/binary.js';
import { MODEL } from '../opencode/launcher/settings.js';
import type { Driver, Side } from '../../runner/driver.js';
import { ClientAfter, ClientBefore } from './client.js';
import { loadSdk } from './sdk.js';
import { ScenarioPlayer } from './scenario-player.js';

/** Connects a build of the stand-in to a running OpenCode, through the side's proxy. */
export async function standInOn(
  fixture: OpenCodeFixture,
  Build: typeof ClientBefore,
  side: Side,
): Promise<ScenarioPlayer> {
  const connect = await loadSdk(side.say, side.signal);
  const { url, headers } = fixture.opencode;
  const { proxyUrl } = await side.record({
    upstream: url,
    meta: { client: `faultline's stand-in for T3 (${side.name}), not T3 itself`, model: MODEL },
  });
  const client = new Build(connect(proxyUrl, headers));
  // The manifest takes OpenCode's version from this reply.
  await client.api.server.info();
  side.defer(() => client.events.close());
  await client.events.open();
  return new ScenarioPlayer(fixture, client, connect(url, headers));
}

/** The demo's driver. A side's command is the stand-in's build: `before` or `after`. */
export const standInDriver: Driver = async (build, side) => {
  const given = givenOpenCode(side.given.opencode);
  const fixture = await OpenCodeFixture.create(
    given ?? (await cachedOpenCode(side.say, side.signal)),
  );
  side.defer(() => fixture.close());
  side.say('Starting OpenCode in a throwaway home, with a stand-in model');
  await fixture.opencode.start();
  return standInOn(fixture, build === 'before' ? ClientBefore : ClientAfter, side);
};
