import type { Journal } from '../capture/journal.js';
import type { Secrets } from '../redaction/secrets.js';
import type { Arming } from './attempts/arming.js';
import type { Attempts } from './attempts/attempts.js';
import type { Holds } from './attempts/holds.js';
import type { Pauses } from './attempts/pauses.js';
import type { Placement } from './attempts/placement.js';
import type { BodyInspector } from './bodies/inspect.js';
import type { Endpoint, ObservedEndpoint } from './endpoint.js';
import type { LiveGaps } from './live-gaps.js';
import type { OpenExchanges } from './open-exchanges.js';

/** The parts of a run that all of its traffic shares. */
interface RunParts {
  readonly journal: Journal;
  readonly secrets: Secrets;
  /** True under `--bodies full`. */
  readonly storesBodies: boolean;
  readonly bodies: Pick<BodyInspector, 'inspectBody'>;
  readonly arming: Pick<Arming, 'of' | 'pick' | 'needsBody' | 'watches'>;
  readonly holds: Pick<Holds, 'add' | 'recordRelease'>;
  readonly attempts: Pick<Attempts, 'open' | 'taking'>;
  readonly placement: Placement;
  readonly pauses: Pick<Pauses, 'lateness'>;
  readonly gaps: Pick<LiveGaps, 'raise' | 'watch'>;
  readonly exchanges: OpenExchanges;
  /** Called as the run ends, to close anything that is open and is not an exchange. */
  readonly onFinish: Set<() => void>;
  /** Once this is true, a new request is recorded but not forwarded. */
  readonly isFinishing: boolean;
  nextExchangeNumber(): number;
  observed(endpoint: Endpoint): ObservedEndpoint;
}

/** A module names the parts of the run that it uses, as in `RunContext<'journal' | 'holds'>`. */
export type RunContext<Part extends keyof RunParts> = Pick<RunParts, Part>;
