/**
 * The engine records traffic and applies faults to it. It touches no socket: a transport hands it each
 * request and reply, and moves the bytes.
 *
 * A `Run` owns the shared state: the journal, the armed rules and the open attempts. Other modules see
 * only the parts that they name (context.ts). One request goes through the engine like this:
 *
 *  1. `begin` asks the endpoint's profile for a label, finds the attempt, picks a rule and appends the
 *     `request` line. It returns a `Call`.
 *  2. If a rule was picked, a `FaultRunner` stands between the transport and the upstream.
 *  3. If the reply is a stream, a `MessageRelay` records each message and applies the message rules.
 *  4. `Call.respond` appends the `response` line.
 *
 * Throughout, bytes go on only after the line that describes them is in the file. "Native" means as the
 * upstream sent it, before any rule changed it.
 */
import { isDeepStrictEqual } from 'node:util';
import { Arming } from './attempts/arming.js';
import { Attempts } from './attempts/attempts.js';
import { Chance } from './attempts/chance.js';
import { Holds } from './attempts/holds.js';
import { Pauses } from './attempts/pauses.js';
import { Placement } from './attempts/placement.js';
import { Sessions } from './attempts/sessions.js';
import { combineTurns } from './attempts/turns.js';
import type { Capture } from '../capture/capture.js';
import type { Journal } from '../capture/journal.js';
import { nativeOrigin, REPLAYED } from '../model/records.js';
import type { Secrets } from '../redaction/secrets.js';
import type { RuleSet } from '../rules/files.js';
import { Library } from '../rules/library.js';
import { BodyInspector } from './bodies/inspect.js';
import type { Endpoint, Endpoints, ObservedEndpoint } from './endpoint.js';
import { LiveGaps } from './live-gaps.js';
import { OpenExchanges } from './open-exchanges.js';
import type { Knowledge } from './profile.js';

/** Owns everything that lives as long as one capture. Starting a new run is like restarting the proxy. */
export class Run {
  readonly journal: Journal;
  readonly library: Library;
  readonly gaps: LiveGaps = new LiveGaps((attempt) => this.attempts.open.has(attempt));
  readonly pauses: Pauses;
  readonly bodies: BodyInspector;
  readonly holds: Holds;
  readonly arming: Arming;
  readonly attempts: Attempts;
  readonly placement: Placement;
  readonly exchanges = new OpenExchanges();
  readonly onFinish = new Set<() => void>();
  readonly storesBodies: boolean;
  isFinishing = false;

  #observed = new Map<Endpoint, ObservedEndpoint>();
  #lastExchange = 0;

  constructor(
    readonly capture: Capture,
    private readonly endpoints: Endpoints,
    readonly secrets: Secrets,
    rules: RuleSet,
  ) {
    const { journal, facts } = capture;
    const sessions = new Sessions();
    const knowledge: Knowledge = {
      sessions,
      secrets,
      learn: (key, value) =>
        capture.learn(key, typeof value === 'string' ? secrets.scrub(value).slice(0, 100) : value),
      forgot: (directory, reason) => {
        const attempt = this.attempts.taking(directory);
        if (attempt) this.gaps.raise(attempt.id, { about: 'all', line: journal.seq + 1, reason });
      },
    };
    for (const endpoint of endpoints) {
      const { upstream, profile } = endpoint;
      const origin = upstream.isReplay ? REPLAYED : nativeOrigin(profile.vocabulary);
      this.#observed.set(endpoint, { ...endpoint, observer: profile.observe(knowledge), origin });
    }
    const turns = combineTurns(
      [...this.#observed.values()].flatMap((it) => it.observer.turns ?? []),
    );
    this.journal = journal;
    this.storesBodies = facts.bodies === 'full';
    this.bodies = new BodyInspector(secrets, this.storesBodies);
    this.library = new Library(rules);
    this.holds = new Holds(journal);
    const { defaultUpstream } = capture.start.vocabulary ?? {};
    this.arming = new Arming(journal, this.holds, new Chance(facts.seed), secrets, defaultUpstream);
    this.pauses = new Pauses(journal);
    const { arming, pauses, gaps } = this;
    this.attempts = new Attempts({ journal, arming, turns, secrets, pauses, gaps }, capture.start);
    this.placement = new Placement(this.attempts, sessions, turns);
  }

  observed(endpoint: Endpoint): ObservedEndpoint {
    const observed = this.#observed.get(endpoint);
    if (!observed) throw new Error('the run was not started with this endpoint');
    return observed;
  }

  nextExchangeNumber(): number {
    return ++this.#lastExchange;
  }

  /** Arms the rules whose definitions say `armed: true`. */
  armMarkedRules(): void {
    for (const { value } of this.library.rules) if (value.armed) this.arming.arm(value);
  }

  /**
   * Takes edited rule files. An unchanged rule keeps its counts, and open attempts keep their own
   * copies.
   */
  reload(rules: RuleSet): void {
    const before = new Map(this.library.rules.map(({ value }) => [value.id, value]));
    this.library.replaceFiles(rules);
    const changed = (id: string): boolean =>
      !isDeepStrictEqual(before.get(id), this.library.find(id));
    const stale = this.arming.of(undefined).filter(({ rule }) => changed(rule.id));
    const armedThroughApi = stale.filter(({ rule }) => !rule.armed).map(({ rule }) => rule.id);
    this.arming.disarm(stale, 'disarm');
    for (const { value } of this.library.rules) {
      if (changed(value.id) && (value.armed || armedThroughApi.includes(value.id)))
        this.arming.arm(value);
    }
  }

  finish(): void {
    this.isFinishing = true;
    this.bodies.close();
    // Close the exchanges before disarming, which would release the held ones and forward them.
    for (const exchange of this.exchanges.list()) exchange.shutDown();
    for (const close of this.onFinish) close();
    this.attempts.abandonAll();
    this.arming.disarm(this.arming.of(undefined), 'disarm');
    this.pauses.stop();
    const replays = this.endpoints.filter(({ upstream }) => upstream.isReplay);
    const unused = replays.flatMap(({ name, upstream }) =>
      (upstream.rewind?.() ?? []).map((each) => ({ ...each, upstream: name })),
    );
    this.capture.finish(replays.length > 0 ? unused : undefined);
  }
}
