// Every subject runs at once, and they take the load in turns.
import { load } from './load.js';
import { memoryOf } from './subjects.js';
import { DOWNLOAD_MB, workloads } from './work.js';

const [small, ...others] = workloads;
/** A subject idles while the others run, and is slow for a moment afterwards. */
const LEAD_IN_SECONDS = 0.5;

/** A subject that fails a workload gets no figure for it. */
async function measure(subject, key, work, seconds) {
  const result = await load(subject.port, work, seconds).catch((error) => {
    console.error(`${subject.name} failed ${key}: ${error.message}`);
    return {};
  });
  ((subject.results ??= {})[key] ??= []).push(result);
}

/** Gives each of the running subjects its `results` and its peaks of memory. */
export async function measureThroughput(running, { rounds, seconds, warmUp }) {
  async function interleaved(works) {
    for (let round = 0; round < rounds; round++) {
      console.error(`Round ${round + 1} of ${rounds}: ${Object.keys(works).join('; ')}`);
      const order = round % 2 ? running.toReversed() : running;
      for (const [key, work] of Object.entries(works))
        for (const subject of order) {
          await measure(subject, 'lead-in', work, LEAD_IN_SECONDS);
          await measure(subject, key, work, seconds);
        }
    }
  }
  const notePeak = (key) => {
    for (const subject of running) subject[key] = memoryOf(subject.pid, 'VmHWM');
  };

  console.error('Warming up');
  for (const subject of running.filter(({ isCompiled }) => !isCompiled))
    await measure(subject, 'warm-up', small, warmUp);
  await interleaved({
    [small.name]: small,
    tokens: { ...small, freshTokens: true },
    latency: { ...small, connections: 1 },
  });
  notePeak('peakSmall');
  await interleaved(Object.fromEntries(others.map((work) => [work.name, work])));
  console.error(`Downloading ${DOWNLOAD_MB} MB`);
  for (const subject of running)
    await measure(subject, 'download', { path: '/download', connections: 1 }, 0);
  notePeak('peakAll');
}
