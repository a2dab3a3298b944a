// Times how long each proxy takes to start, with no other proxy running.
import { once } from 'node:events';
import { child, launch, MAIN } from './processes.js';
import { faultline } from './subjects.js';

const LINE = '{"jsonrpc":"2.0","method":"ping"}\n';

/** For each subject's name, its time to ready in each round. */
export async function timeStarts(subjects, upstream, newFolder, rounds) {
  const times = Object.fromEntries(subjects.map(({ name }) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const subject of subjects) {
      const { readyMs, stop } = await launch(subject.setups.plain, {
        upstream,
        folder: newFolder(),
      });
      times[subject.name].push(readyMs);
      await stop();
    }
  }
  return times;
}

/** The time from the spawn until a line has gone to the agent and come back. */
async function firstAnswer(command) {
  const started = performance.now();
  const agent = child(command, ['pipe', 'pipe', 'ignore']);
  const exited = once(agent, 'exit');
  agent.stdin.write(LINE);
  const answered = await Promise.race([once(agent.stdout, 'data'), exited.then(() => undefined)]);
  if (!answered) throw new Error(`${command.join(' ')} gave no answer`);
  const ms = performance.now() - started;
  agent.stdin.end();
  await exited;
  return ms;
}

/**
 * How much later an agent first answers through `faultline stdio`, in each round. The agent is `cat`,
 * because a slower one would start at the same time as the tap and hide some of the delay.
 */
export async function timeTaps(upstream, newFolder, rounds) {
  const proxy = await launch(faultline(['--profile=acp']), { upstream, folder: newFolder() });
  const taps = {
    attached: `--attach=${proxy.control}`,
    alone: `--captures=${newFolder()}`,
  };
  const added = { attached: [], alone: [] };
  for (let round = 0; round < rounds; round++) {
    const direct = await firstAnswer(['cat']);
    for (const [name, flag] of Object.entries(taps)) {
      const tapped = await firstAnswer([process.execPath, MAIN, 'stdio', flag, '--', 'cat']);
      added[name].push(tapped - direct);
    }
  }
  await proxy.stop();
  return added;
}
