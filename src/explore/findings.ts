import type { RecordedScenario } from '../model/scenario.js';
import type { Baseline } from './baseline.js';
import { describe, isHold, lastOf, type Chain } from './faults.js';
import type { Health } from './health.js';
import type { Probe, Prober } from './prober.js';
import { isMoot, scenarioOf, sentenceOf, signatureOf, type Symptom } from './symptoms.js';

/** A symptom that takes less than this to show is reproduced twice, and a slower one once. */
const QUICK_MS = 10_000;

export interface Suspect {
  symptom: Symptom;
  probe: Probe;
  tookMs: number;
  /** Other faults that gave the same signature. */
  also: Symptom[];
}

export interface Finding extends Suspect {
  scenario: RecordedScenario;
  /** False only for a client that never got over it, so that it could not be tried again. */
  isReproduced: boolean;
}

/** Turns symptoms into findings: each is told once, cut down, and seen again on a healthy client. */
export class Findings {
  /** Seen once, and not again. */
  readonly unconfirmed = new Set<Chain>();
  /** Why a second sight of a symptom could not be judged. */
  readonly unjudged = new Set<string>();
  #found = new Map<string, Finding>();
  #suspects = new Map<string, Suspect>();
  #ids = new Map<string, string>();

  constructor(
    private readonly prober: Prober,
    private readonly health: Health,
    private readonly baseline: Baseline,
  ) {}

  get all(): Finding[] {
    return [...this.#found.values()].filter(({ symptom }) => !isMoot(symptom, this.baseline));
  }

  suspect(symptom: Symptom, probe: Probe, tookMs: number): void {
    const signature = signatureOf(symptom);
    const known = this.#found.get(signature) ?? this.#suspects.get(signature);
    if (known) known.also.push(symptom);
    else this.#suspects.set(signature, { symptom, probe, tookMs, also: [] });
  }

  /** A client that never recovered has shown its poisoning in every attempt since. */
  acceptPoisoning(): void {
    for (const [signature, suspect] of this.#suspects) {
      const { symptom } = suspect;
      if (symptom.kind !== 'poisoned') this.unconfirmed.add(symptom.chain);
      else
        this.#found.set(signature, {
          ...suspect,
          scenario: this.#scenarioOf(symptom),
          isReproduced: false,
        });
    }
    this.#suspects.clear();
  }

  /** `hasTime` says whether one that did not come back may be tried under its next fault. */
  async confirmAll(hasTime: () => boolean): Promise<void> {
    while (this.#suspects.size > 0 && !this.health.lost) {
      const suspects = [...this.#suspects.values()];
      this.#suspects.clear();
      for (const group of this.#groupsOf(suspects)) await this.#confirm(group, hasTime);
    }
  }

  #groupsOf(suspects: Suspect[]): Suspect[][] {
    const isShared = ({ symptom }: Suspect): boolean =>
      this.prober.isParallel && symptom.kind !== 'poisoned';
    const holds = ({ symptom }: Suspect): boolean => isHold(symptom.chain);
    const shared = suspects.filter(isShared);
    const alone = suspects.filter((it) => !isShared(it)).map((it) => [it]);
    return [shared.filter((it) => !holds(it)), shared.filter(holds), ...alone].filter(
      ({ length }) => length > 0,
    );
  }

  async #confirm(group: Suspect[], hasTime: () => boolean): Promise<void> {
    const repeats = group.every(({ tookMs }) => tookMs < QUICK_MS) ? 2 : 1;
    let standing = group;
    for (let round = 0; round < repeats && standing.length > 0 && !this.health.lost; round++) {
      await this.prober.reset();
      const probing = Promise.all(
        standing.map(({ symptom }) => this.prober.judged(this.#scenarioOf(symptom))),
      );
      // Started last, an attempt with no fault shows that the others are not in each other's way.
      const [probes, crowded] = await Promise.all([
        probing,
        standing.length > 1 && this.health.check(),
      ]);
      if (crowded) {
        for (const suspect of standing)
          if (await this.health.recover('a crowd of faults'))
            await this.#confirm([suspect], hasTime);
        return;
      }
      if (await this.health.check())
        await this.health.recover(describe(standing[0]?.symptom.chain ?? []));
      const isMixed = probes.some(({ sighting }) => !sighting.wasHeldUp);
      const isCrowd = standing.length > 1;
      standing = standing.filter((suspect, at) => {
        const probe = probes[at] as Probe;
        if (!isCrowd || !probe.sighting.wasHeldUp) return this.#settle(suspect, probe, hasTime);
        // It waited on another's fault, and gets a turn without that one.
        if (isMixed) this.#suspects.set(signatureOf(suspect.symptom), suspect);
        else this.unconfirmed.add(suspect.symptom.chain);
        return false;
      });
    }
    for (const suspect of standing) {
      const symptom = await this.#fewestFaults(suspect);
      this.#found.set(signatureOf(symptom), {
        ...suspect,
        symptom,
        scenario: this.#scenarioOf(symptom),
        isReproduced: true,
      });
    }
  }

  /** True if the symptom came back. */
  #settle(suspect: Suspect, probe: Probe, hasTime: () => boolean): boolean {
    if (isFailed(probe)) {
      suspect.probe = probe;
      return true;
    }
    const { verdict } = probe.summary;
    if (verdict?.result === 'INSUFFICIENT')
      this.unjudged.add(
        `${sentenceOf(suspect.symptom)} That could not be proved: ${verdict.reasons[0]}.`,
      );
    const [next, ...also] = suspect.also;
    this.unconfirmed.add(suspect.symptom.chain);
    if (next && hasTime())
      this.#suspects.set(signatureOf(next), { ...suspect, symptom: next, also });
    else for (const { chain } of suspect.also) this.unconfirmed.add(chain);
    // Then it went wrong with no fault to explain it.
    const { wrongWithNoFault } = suspect.symptom;
    if (wrongWithNoFault) this.baseline.noteVariation(wrongWithNoFault);
    return false;
  }

  /** The last fault lies on a path that only the one before it opens, so those two are needed. */
  async #fewestFaults(suspect: Suspect): Promise<Symptom> {
    let { symptom } = suspect;
    for (const fault of symptom.chain.slice(0, -2)) {
      const shorter = { ...symptom, chain: symptom.chain.filter((each) => each !== fault) };
      const probe = await this.prober.judged({ ...this.#scenarioOf(shorter), id: 'fewer-faults' });
      if (await this.health.check()) await this.health.recover(describe(shorter.chain));
      if (isFailed(probe)) [symptom, suspect.probe] = [shorter, probe];
    }
    return symptom;
  }

  #scenarioOf(symptom: Symptom): RecordedScenario {
    const { name, target } = lastOf(symptom.chain);
    const words = `${symptom.kind}-${target.name}-${name}`.replace(/[^\w.:]+/g, '-').slice(0, 50);
    const key = `${signatureOf(symptom)} ${words}`;
    const isTaken = [...this.#ids.values()].includes(words);
    const id = this.#ids.get(key) ?? (isTaken ? `${words}-${this.#ids.size}` : words);
    this.#ids.set(key, id);
    return scenarioOf(symptom, id, this.prober.base);
  }
}

function isFailed({ summary }: Probe): boolean {
  return summary.verdict?.result === 'FAIL' && summary.rules.unused.length === 0;
}
