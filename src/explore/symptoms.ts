import { showValue } from '../verdicts/compare-facts.js';
import { formatDuration } from '../model/duration.js';
import type { Expectation, RecordedScenario } from '../model/scenario.js';
import type { Outcome } from '../runner/driver.js';
import { NEXT_OUTCOME, OUTCOME } from '../runner/trial.js';
import type { Baseline } from './baseline.js';
import { describe, isUnnatural, lastOf, rulesOf, type Chain } from './faults.js';
import type { Sighting } from './sightings.js';

export type Kind = 'stuck' | 'wrong-result' | 'repeated-write' | 'retry-storm' | 'poisoned';

/** What went wrong under a chain of faults, and what a client that is right would show. */
export interface Symptom {
  kind: Kind;
  chain: Chain;
  /** Ends the sentence that begins with the faults. */
  words: string;
  expect: Expectation;
  /** The step that it is about, if that is not the one with the fault. */
  about?: string;
  /** Of a poisoning: how the attempt with no fault ended. */
  wrongWithNoFault?: Outcome;
}

/** An empty list is a valid reply, and whatever a client makes of it, it could not have known better. */
export function isMisled(chain: Chain): boolean {
  return chain.some(({ name }) => name === 'empty-list');
}

/** Whether the client's own variation could explain it. */
export function isMoot({ kind }: Symptom, { varies }: Baseline): boolean {
  if (kind === 'poisoned') return varies.has('success');
  return (
    (kind === 'wrong-result' && varies.has('text')) || (kind === 'stuck' && varies.has('ending'))
  );
}

/** Both texts, from a little before where they part. */
function contrast(got: string, usual: string): string {
  let shared = 0;
  while (shared < got.length && got[shared] === usual[shared]) shared++;
  const show = (text: string): string =>
    showValue(shared > 80 ? `…${text.slice(shared - 30)}` : text);
  return `${show(got)} in place of ${show(usual)}`;
}

export function symptomsOf(
  chain: Chain,
  sighting: Sighting,
  baseline: Baseline,
  patienceMs: number,
): Symptom[] {
  const { outcome, requests, seen } = sighting;
  const { stormBound, text } = baseline;
  const symptoms: Omit<Symptom, 'chain'>[] = [];
  if (requests > stormBound) {
    const words = `the client sends ${requests} requests, where the bound is ${stormBound}`;
    // A client in a storm is often stuck as well, and that is the same bug.
    return [{ kind: 'retry-storm', chain, words, expect: { atMost: [{ requests: stormBound }] } }];
  }
  if (outcome.status === 'stuck') {
    const words = `the client has no outcome after ${formatDuration(patienceMs)}`;
    const oneOf = [{ status: 'completed' }, { status: 'failed' }];
    symptoms.push({ kind: 'stuck', words, expect: { notes: [{ name: OUTCOME, oneOf }] } });
  }
  for (const { target, tally } of isMisled(chain) ? [] : seen.values()) {
    const writes = baseline.mostWrites(target.name);
    if (target.sort !== 'step' || !target.isWrite || !tally || tally.writes <= writes) continue;
    // One that only a fault brings on, such as a log of each failure, may be a new write each time.
    if (!baseline.seen.has(target.name) && !chain.some((it) => it.target.name === target.name))
      continue;
    const words = `the upstream gets ${target.name} ${tally.writes} times and not ${writes}, with no idempotency key to join them`;
    const atMost = [{ match: target.match, writes }];
    symptoms.push({ kind: 'repeated-write', about: target.name, words, expect: { atMost } });
  }
  // A result that only shows the repeated write is the same bug.
  const isExplained = isMisled(chain) || symptoms.length > 0;
  if (outcome.status === 'completed' && outcome.text !== text && !isExplained) {
    const words = `the client reports success with ${contrast(outcome.text, text ?? '')}`;
    const oneOf = [{ status: 'failed' }, { status: 'completed', text }];
    symptoms.push({ kind: 'wrong-result', words, expect: { notes: [{ name: OUTCOME, oneOf }] } });
  }
  return symptoms.map((symptom) => ({ ...symptom, chain })).filter((it) => !isMoot(it, baseline));
}

export function poisoning(chain: Chain, next: Outcome, { text, varies }: Baseline): Symptom {
  const result =
    next.status === 'completed'
      ? `gives ${showValue(next.text)}`
      : next.status === 'failed'
        ? 'fails'
        : 'is stuck';
  const data = { status: 'completed', ...(!varies.has('text') && { text }) };
  const words = `the client's next attempt, with no fault, ${result}`;
  return {
    kind: 'poisoned',
    chain,
    words,
    wrongWithNoFault: next,
    expect: { notes: [{ name: NEXT_OUTCOME, data }] },
  };
}

/** Symptoms with one signature are taken for one bug. Losing or doubling an event is a bug of its own. */
export function signatureOf({ kind, chain, about }: Symptom): string {
  const fault = lastOf(chain);
  const { target } = fault;
  const place =
    target.sort === 'step'
      ? target.name
      : `${target.stream} ${isUnnatural(fault) ? fault.name : ''}`;
  return `${kind} ${about ?? place}`;
}

export function sentenceOf({ chain, words }: Symptom): string {
  const caution = chain.some(isUnnatural) ? ' An intact connection cannot cause this fault.' : '';
  return `When ${describe(chain)}, ${words}.${caution}`;
}

/** A regression test: FAIL for the client that showed the symptom, and PASS for one that is mended. */
export function scenarioOf(
  symptom: Symptom,
  id: string,
  { message, setup }: RecordedScenario,
): RecordedScenario {
  const rules = rulesOf(symptom.chain);
  // A mended client may no longer take the path that the later faults lie on.
  const unused = rules.slice(1).map((rule) => rule.id);
  const hints = symptom.kind === 'poisoned' ? { ...setup, again: true } : setup;
  return {
    id,
    description: sentenceOf(symptom),
    ...(message !== undefined && { message }),
    ...(hints && { setup: hints }),
    rules,
    expect: { any: { ...symptom.expect, ...(unused.length > 0 && { unused }) } },
  };
}
