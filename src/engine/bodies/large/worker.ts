// The worker thread's entry. It is given one job at a time.
import { parentPort } from 'node:worker_threads';
import { transferables } from './handover.js';
import { jobs, type Jobs } from './jobs.js';

parentPort?.on('message', ([name, ...input]: [keyof Jobs, ...unknown[]]) => {
  const result: unknown = Reflect.apply(jobs[name], undefined, input);
  parentPort?.postMessage(result, transferables(result));
});
