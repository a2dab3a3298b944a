import type { Workload } from '../../../runner/driver.js';

const END = { wait: 'end' };
const STOP = [{ send: 'hello', model: 'slow' }, { wait: 'running' }, 'stop'];

function inUsedProject(id: string, script: unknown[]): Workload {
  return { id, setup: { project: 'used', script } };
}

/** The ordinary use of T3 that `explore` covers. */
export const WORKLOADS: Workload[] = [
  inUsedProject('plain-turn', ['send']),
  // The server is asked only about the last message, so Stop also needs a workload that ends with it.
  inUsedProject('stop', STOP),
  { ...inUsedProject('model-error', [{ send: 'hello', model: 'error' }]), shouldFail: true },
  inUsedProject('follow-up', [{ send: 'hello' }, END, 'send']),
  inUsedProject('stop-then-send', [...STOP, END, 'send']),
  inUsedProject('tool-call', [{ send: null, model: 'tool' }]),
  { id: 'two-projects', setup: { project: 'used', script: ['send'], bystander: true } },
  { id: 'new-project' },
];
