import { startDaemon, type Faultline, type StartOptions } from './daemon/start.js';
import { profiles } from './integrations/profiles.js';

export {
  ControlClient,
  ControlError,
  type AttemptHandle,
  type SavedFile,
  type WaitFor,
} from './daemon/control/client.js';
export type { Hold, HoldFilter, Status } from './model/control.js';
export { FaultlineError } from './model/errors.js';
export type { CaptureRecord, RecordOf, RecordType } from './model/records.js';
export type { RecordedScenario } from './model/scenario.js';
export type { Facts, Step, Summary, Verdict } from './model/summary.js';
export type { Manifest } from './integrations/opencode/profile/vocabulary.js';
export type { AttemptInput, RuleInput } from './rules/schema.js';
export type { Actor, Client, Driver, Outcome, Side, Turn } from './runner/driver.js';
export type { Faultline, StartOptions };

/** Runs the proxy in this process. It resolves when both ports listen. */
export function start(options: StartOptions = {}): Promise<Faultline> {
  return startDaemon(profiles, options);
}
