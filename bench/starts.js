// How long a start takes, with nothing else running.
import { once } from 'node:events';
import { child, faultline, launch, MAIN } from './subjects.js';

const LINE = '{"jsonrpc":"2.0","method":"ping"}\n';

/** For each subject's name, its time to ready in each round. */
export async function timeStarts(subjects, upstream, newFolder, rounds) {
  const times = Object.fromEntries(subjects.map(({ name }) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const subject of subjects) {
      const { readyMs, stop } = await launch(subject, upstream, newFolder());
      times[subject.name].push(readyMs);
      await stop();
    }
  }
  return times;
}

/** From the spawn until a line has been to the agent and back. */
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

/** What the tap adds in each round. `cat` starts at once, so none of it hides behind the agent's own start. */
export async function timeTaps(upstream, newFolder, rounds) {
  const proxy = await launch(faultline('acp', ['--profile=acp']), upstream, newFolder());
  const taps = {
    attached: `--attach=http://127.0.0.1:${proxy.control}`,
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
