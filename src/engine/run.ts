import { isDeepStrictEqual } from 'node:util';
import { Arming } from './attempts/arming.js';
import { Attempts } from './attempts/attempts.js';
import { Chance } from './attempts/chance.js';
import { Holds } from './attempts/holds.js';
import { Pauses } from './attempts/pauses.js';
import { Placement } from './attempts/placement.js';
import { Sessions } from './attempts/sessions.js';
import type { Capture } from '../capture/capture.js';
import type { Journal } from '../capture/journal.js';
import { nativeOrigin, REPLAYED } from '../model/records.js';
import type { Secrets } from '../redaction/secrets.js';
import type { RuleSet } from '../rules/files.js';
import { Library } from '../rules/library.js';
import { LiveGaps } from './live-gaps.js';
import { LargeBodies } from './large/reader.js';
import { OpenExchanges } from './open-exchanges.js';
import type { Observer, Profile } from './profile.js';
import type { Upstream } from './upstream.js';

/** All that lives and dies with one capture. A new run is a restart, in place. */
export class Run {
  readonly journal: Journal;
  readonly library: Library;
  readonly observer: Observer;
  /** The tag of whatever no rule changed. */
  readonly origin: string;
  readonly gaps: LiveGaps = new LiveGaps((attempt) => this.attempts.open.has(attempt));
  readonly pauses: Pauses;
  readonly largeBodies: LargeBodies;
  readonly holds: Holds;
  readonly arming: Arming;
  readonly attempts: Attempts;
  readonly placement: Placement;
  readonly exchanges = new OpenExchanges();
  /** What is open and is no exchange, to be closed with the run. */
  readonly onFinish = new Set<() => void>();
  readonly storesBodies: boolean;
  lastExchange = 0;
  /** From here on a request gets its lines, and is not forwarded. */
  isFinishing = false;

  constructor(
    readonly capture: Capture,
    readonly upstream: Upstream,
    readonly profile: Profile,
    readonly secrets: Secrets,
    rules: RuleSet,
  ) {
    const { journal, facts } = capture;
    const { vocabulary } = profile;
    const sessions = new Sessions();
    const learn = (key: string, value: string | number): void =>
      capture.learn(key, typeof value === 'string' ? secrets.scrub(value).slice(0, 100) : value);
    const forgot = (directory: string, reason: string): void => {
      const attempt = this.attempts.taking(directory);
      if (attempt) this.gaps.raise(attempt.id, { about: 'all', line: journal.seq + 1, reason });
    };
    this.observer = profile.observe({ sessions, secrets, learn, forgot });
    const { turns } = this.observer;
    this.origin = facts.replay ? REPLAYED : nativeOrigin(vocabulary);
    this.journal = journal;
    this.storesBodies = facts.bodies === 'full';
    this.largeBodies = new LargeBodies(secrets);
    this.library = new Library(rules);
    this.holds = new Holds(journal);
    this.arming = new Arming(journal, this.holds, new Chance(facts.seed), secrets, vocabulary);
    this.pauses = new Pauses(journal);
    const { arming, pauses, gaps } = this;
    this.attempts = new Attempts({ journal, arming, turns, secrets, pauses, gaps }, capture.start);
    this.placement = new Placement(this.attempts, sessions, turns);
  }

  armMarkedRules(): void {
    for (const { value } of this.library.rules) if (value.armed) this.arming.arm(value);
  }

  /** A rule that the edit left alone keeps its state. Open attempts keep their own copies. */
  reload(rules: RuleSet): void {
    const before = new Map(this.library.rules.map(({ value }) => [value.id, value]));
    this.library.replaceFiles(rules);
    const changed = (id: string): boolean =>
      !isDeepStrictEqual(before.get(id), this.library.find(id));
    const stale = this.arming.of(undefined).filter(({ rule }) => changed(rule.id));
    const armedByHand = stale.filter(({ rule }) => !rule.armed).map(({ rule }) => rule.id);
    this.arming.disarm(stale, 'disarm');
    for (const { value } of this.library.rules) {
      if (changed(value.id) && (value.armed || armedByHand.includes(value.id)))
        this.arming.arm(value);
    }
  }

  finish(): void {
    this.isFinishing = true;
    this.largeBodies.close();
    // Exchanges go first: disarming would release their gates, and forward them.
    for (const exchange of this.exchanges.list()) exchange.shutDown();
    for (const close of this.onFinish) close();
    this.attempts.abandonAll();
    this.arming.disarm(this.arming.of(undefined), 'disarm');
    this.pauses.stop();
    this.capture.finish(this.upstream.rewind?.());
  }
}
