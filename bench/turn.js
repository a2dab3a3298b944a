// Times a turn of the real T3 on the real OpenCode, with and without the proxy between them.
import { realOpenCode, realT3, t3User } from '../test/support/real.js';
import { launch } from './processes.js';
import { faultline } from './subjects.js';

const WARM_UP_TURNS = 2;

/** The times of each side's turns, in ms. */
export async function timeTurns(newFolder, turns) {
  const cleanUps = [];
  const scope = { comment: console.error, teardown: (cleanUp) => cleanUps.unshift(cleanUp) };
  try {
    const fixture = await realOpenCode(scope, 1);
    const proxy = await launch(faultline(), {
      upstream: fixture.opencode.url,
      folder: newFolder(),
    });
    scope.teardown(proxy.stop);
    const sides = [];
    for (const url of [fixture.opencode.url, `http://127.0.0.1:${proxy.port}`]) {
      const user = await t3User(scope, await realT3(scope, fixture, url));
      const thread = await user.createThread(await user.createProject(fixture.newProject()));
      sides.push({ user, thread, times: [] });
    }
    for (let turn = -WARM_UP_TURNS; turn < turns; turn++) {
      for (const { user, thread, times } of turn % 2 ? sides.toReversed() : sides) {
        const started = performance.now();
        const { end, error } = await user.turn(thread, 'hello');
        if (end !== 'completed') throw new Error(`a turn ended as ${error ?? end}`);
        if (turn >= 0) times.push(performance.now() - started);
      }
    }
    const [direct, proxied] = sides.map(({ times }) => times);
    return { direct, proxied };
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}
