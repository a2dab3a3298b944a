import { FaultlineError } from '../model/errors.js';
import { showValue } from '../verdicts/compare-facts.js';
import { Baseline } from './baseline.js';
import {
  describe,
  faultsFor,
  isHold,
  lastOf,
  retryFaults,
  rowOf,
  type Chain,
  type Scale,
} from './faults.js';
import { Findings } from './findings.js';
import { Health } from './health.js';
import type { Probe, Prober } from './prober.js';
import { isMisled, poisoning, symptomsOf, type Symptom } from './symptoms.js';

const BASELINE_RUNS = 4;
/** Of the patience, kept back from the budget so that what is found side by side can be reproduced. */
const RESERVED_PATIENCES = 3.5;

export interface Limits {
  depth: number;
  /** On the clock of `performance.now()`. */
  deadline: number;
  patienceMs: number;
  say: (text: string) => void;
}

/** One chain of faults, and what came of it. */
export interface Cell {
  chain: Chain;
  probe?: Probe;
  symptoms: Symptom[];
  /** Why it tested nothing, if that is so. */
  skipped?: string;
}

export const OUT_OF_TIME = 'the budget ran out';
const NEVER_FIRED = 'it never fired';
const HELD_UP = 'the client was held up before it met the fault';

/** Plans from what the client was seen to do, and tries the plan depth by depth. */
export class Explorer {
  readonly baseline = new Baseline();
  readonly health: Health;
  readonly findings: Findings;
  readonly cells: Cell[] = [];
  /** The steps and events that have had their faults planned. */
  #planned = new Set<string>();
  #lastStart: number;

  constructor(
    private readonly prober: Prober,
    private readonly limits: Limits,
  ) {
    this.health = new Health(prober, this.baseline);
    this.findings = new Findings(prober, this.health, this.baseline);
    const reserve = Math.min(
      RESERVED_PATIENCES * limits.patienceMs,
      (limits.deadline - performance.now()) / 2,
    );
    this.#lastStart = limits.deadline - (prober.isParallel ? reserve : 0);
  }

  get #scale(): Scale {
    return { patienceMs: this.limits.patienceMs, stormBound: this.baseline.stormBound };
  }

  #hasTime = (): boolean => performance.now() < this.#lastStart && !this.health.lost;

  async explore(): Promise<void> {
    await this.#learnBaseline();
    for (const name of this.baseline.seen.keys()) this.#planned.add(name);
    let cells = this.#plan(
      faultsFor([...this.baseline.seen.values()], this.#scale).map((fault) => [fault]),
    );
    // A client may rightly remember an empty list, so those come last.
    const misleading: Cell[] = [];
    for (let depth = 1; cells.length > 0; depth++) {
      this.limits.say(`Depth ${depth}: ${cells.length} trials planned`);
      misleading.push(...cells.filter(({ chain }) => isMisled(chain)));
      const tried = cells.filter(({ chain }) => !isMisled(chain));
      await this.#tryAll(tried);
      cells = depth < this.limits.depth ? this.#plan(this.#deeper(tried)) : [];
    }
    await this.#tryAll(misleading);
    for (const cell of this.cells)
      if (cell.skipped === OUT_OF_TIME && this.health.lost) cell.skipped = this.health.lost;
  }

  async #learnBaseline(): Promise<void> {
    const { baseline } = this;
    let last: Probe | undefined;
    // Two runs are the least that can show what varies. One that is always stuck gets no more.
    const isWorthMore = (): boolean =>
      this.#hasTime() && !(baseline.text === undefined && baseline.varies.has('ending'));
    while (baseline.runs < 2 || (baseline.runs < BASELINE_RUNS && isWorthMore())) {
      await this.prober.reset();
      last = await this.prober.plain();
      baseline.add(last.sighting);
    }
    const { status, text } = last?.sighting.outcome ?? {};
    const ending = `its last attempt was ${status} with ${showValue(text)} (${last?.summary.cite})`;
    if (baseline.text === undefined)
      throw new FaultlineError(
        'failed',
        `the client never completes with no fault, so there is nothing to compare with; ${ending}`,
      );
    if (baseline.seen.size === 0)
      throw new FaultlineError(
        'failed',
        'the client sent nothing through the proxy; does it use FAULTLINE_PROXY_URL?',
      );
    this.limits.say(`With no fault: ${[...baseline.seen.keys()].join(', ')}`);
  }

  #plan(chains: Chain[]): Cell[] {
    const cells = chains.map((chain) => ({ chain, symptoms: [], skipped: OUT_OF_TIME }));
    this.cells.push(...cells);
    return cells;
  }

  /** Faults on what a trial brought to light, reached by the first trial that did so and ended well. */
  #deeper(cells: Cell[]): Chain[] {
    const sound = cells.filter(({ skipped, symptoms }) => !skipped && symptoms.length === 0);
    const isFine = ({ probe }: Cell): number =>
      Number(probe?.sighting.outcome.status === 'completed');
    const isNew = (name: string): boolean => !this.#planned.has(name) && !!this.#planned.add(name);
    return sound
      .toSorted((left, right) => isFine(right) - isFine(left))
      .flatMap(({ chain, probe }) => {
        const { target, name, isRetry, nth } = lastOf(chain);
        const seen = [...(probe?.sighting.seen.values() ?? [])];
        const faults = faultsFor(
          seen.filter((each) => isNew(each.target.name)),
          this.#scale,
        );
        const own = probe?.sighting.seen.get(target.name);
        const wasRetried = own && own.count > (this.baseline.seen.get(target.name)?.count ?? 1);
        if (wasRetried && name === 'error' && !isRetry && !nth)
          faults.push(...retryFaults(own, this.#scale));
        return faults.map((fault) => [...chain, fault]);
      })
      .sort((left, right) => lastOf(left).rank - lastOf(right).rank);
  }

  async #tryAll(cells: Cell[]): Promise<void> {
    if (this.prober.isParallel) await this.#trySideBySide(cells);
    else for (const cell of cells) await this.#tryAlone(cell);
  }

  async #tryAlone(cell: Cell): Promise<void> {
    if (!this.#hasTime()) return;
    await this.prober.reset();
    await this.#try(cell);
    const next = await this.health.check();
    if (next) {
      const { outcome } = next.sighting;
      if (cell.skipped) this.baseline.noteVariation(outcome);
      const isBlamed = !cell.skipped && !isMisled(cell.chain);
      const hasRecovered = await this.health.recover(describe(cell.chain));
      if (isBlamed && !this.baseline.isHealthy(outcome)) {
        const symptom = poisoning(cell.chain, outcome, this.baseline);
        cell.symptoms.push(symptom);
        this.findings.suspect(symptom, next, 0);
      }
      if (!hasRecovered) return this.findings.acceptPoisoning();
    }
    await this.findings.confirmAll(this.#hasTime);
  }

  async #trySideBySide(cells: Cell[]): Promise<void> {
    const heldUp = (): Cell[] => cells.filter(({ skipped }) => skipped === HELD_UP);
    await this.#tryRound(cells.filter(({ chain }) => isHold(chain)));
    await this.#tryRound([...heldUp(), ...cells.filter(({ chain }) => !isHold(chain))]);
    await this.#tryRound(heldUp());
    await this.findings.confirmAll(this.#hasTime);
  }

  async #tryRound(round: Cell[]): Promise<void> {
    const tried = await Promise.all(round.map((cell) => this.#try(cell)));
    if (!tried.includes(true) || !(await this.health.check())) return;
    // Which of them did it can be told only one at a time.
    if (await this.health.recover('a round of faults'))
      for (const cell of round) await this.#tryAlone(cell);
  }

  /** False if there was no time left for it. */
  async #try(cell: Cell): Promise<boolean> {
    let began = 0;
    const probe = await this.prober.withFaults(cell.chain, () => {
      began = performance.now();
      return this.#hasTime();
    });
    if (!probe) return false;
    const { summary, sighting } = probe;
    cell.probe = probe;
    cell.skipped = summary.rules.unused.length > 0 ? (sighting.skipped ?? NEVER_FIRED) : undefined;
    if (this.prober.isParallel && sighting.wasHeldUp) cell.skipped = HELD_UP;
    cell.symptoms = cell.skipped
      ? []
      : symptomsOf(cell.chain, sighting, this.baseline, this.limits.patienceMs);
    for (const symptom of cell.symptoms)
      this.findings.suspect(symptom, probe, performance.now() - began);
    const kinds = cell.symptoms.map(({ kind }) => kind).join(', ');
    const result = cell.skipped ? `skipped: ${cell.skipped}` : kinds || sighting.outcome.status;
    this.limits.say(
      `  ${summary.id.padEnd(10)} ${rowOf(cell.chain)}, ${lastOf(cell.chain).name}: ${result}`,
    );
    return true;
  }
}
