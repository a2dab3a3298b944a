// Measures throughput, latency and memory. All the proxies stay running, and take the load one after
// another in short rounds, so that a change in the machine's speed affects them all alike.
import { load } from './load.js';
import { launch, memoryOf } from './processes.js';
import { workloads } from './work.js';

/** A proxy is slow for a moment after it has been idle, so each round starts with unmeasured load. */
const LEAD_IN_SECONDS = 0.25;
const ONE_CONNECTION = { ...workloads.small, connections: 1 };

/** Starts one process for each distinct setup of a subject. */
async function startSubject(subject, upstream, newFolder) {
  const processes = new Map();
  for (const [name, setup] of Object.entries(subject.setups)) {
    if (!setup || processes.has(setup)) continue;
    const place = name === 'forward' ? upstream.secure : upstream.plain;
    const running = await launch(setup, { ...place, folder: newFolder() });
    const tunnelTo = name === 'forward' ? new URL(place.upstream).host : undefined;
    processes.set(setup, { ...running, tunnelTo });
  }
  const targetFor = (work) => processes.get(subject.setups[work.setup]);
  return { ...subject, processes: [...processes.values()], targetFor, results: {} };
}

/** Returns an empty result if the proxy fails, which the tables show as a dash. */
function tryLoad(subject, work, seconds) {
  return load(subject.targetFor(work), work, seconds).catch((error) => {
    console.error(`${subject.name} failed "${work.title}": ${error.message}`);
    return {};
  });
}

async function measureRounds(subjects, key, work, { rounds, seconds }) {
  for (let round = 0; round < rounds; round++) {
    for (const subject of round % 2 ? subjects.toReversed() : subjects) {
      await tryLoad(subject, work, LEAD_IN_SECONDS);
      (subject.results[key] ??= []).push(await tryLoad(subject, work, seconds));
    }
  }
}

/**
 * Returns each subject's `results`, which list the rounds of each workload, and its `peakMb`.
 * `direct` has the latency with no proxy.
 */
export async function measureThroughput(subjects, upstream, newFolder, timing) {
  const running = [];
  for (const subject of subjects) running.push(await startSubject(subject, upstream, newFolder));

  for (const [key, work] of Object.entries(workloads)) {
    console.error(`Measuring: ${work.title}`);
    const able = running.filter((subject) => subject.targetFor(work));
    for (const subject of able)
      await tryLoad(subject, work, timing.warmUp * (subject.warmUpFactor ?? 1));
    await measureRounds(able, key, work, timing);
  }

  console.error('Measuring: latency');
  const port = Number(new URL(upstream.plain.upstream).port);
  const direct = { name: 'the upstream', targetFor: () => ({ port }), results: {} };
  const briefly = { ...timing, seconds: timing.seconds / 2 };
  await measureRounds([...running, direct], 'latency', ONE_CONNECTION, briefly);

  for (const subject of running) {
    subject.peakMb = Math.max(...subject.processes.map(({ pid }) => memoryOf(pid, 'VmHWM')));
    await Promise.all(subject.processes.map(({ stop }) => stop()));
  }
  return { subjects: running, direct };
}
