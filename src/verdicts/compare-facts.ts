import { firstDifference, isList, isObject, type JsonObject } from '../model/json.js';
import { REDACTED } from '../redaction/names.js';
import type { ObservedFacts } from './logged-step.js';
import { insufficient, formatIds, type Blame, type Objection } from './objection.js';

const LONGEST_SHOWN = 120;

export function showValue(value: unknown): string {
  const isNames = isList(value) && value.every((item) => typeof item === 'string');
  const text = isNames ? formatIds(value) : JSON.stringify(value ?? null);
  return text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text;
}

export function isRedacted(value: unknown): boolean {
  return JSON.stringify(value ?? null).includes(REDACTED);
}

/** Why this fact may be wrong or missing, or undefined if it can be trusted. */
export function whyUnreliable(name: string, observed: ObservedFacts): string | undefined {
  const { facts = {}, factProblems = {}, uninspected } = observed;
  if (Object.hasOwn(factProblems, name)) return factProblems[name];
  return !Object.hasOwn(facts, name) && uninspected ? `its body is ${uninspected}` : undefined;
}

/** The part of `found` that `wanted` asks about, with null for each field that is absent. */
function pickExpected(wanted: unknown, found: unknown): unknown {
  if (!isObject(wanted) || !isObject(found)) return found ?? null;
  return Object.fromEntries(
    Object.entries(wanted).map(([key, part]) => [
      key,
      pickExpected(part, Object.hasOwn(found, key) ? found[key] : null),
    ]),
  );
}

/** The dotted path at which `found` first differs from an expected subset. Absent equals null. */
export function whereItDiffers(wanted: unknown, found: unknown): string | undefined {
  return firstDifference(wanted, pickExpected(wanted, found), '');
}

/** `who` names the step or event, and starts the reason's sentence. */
export function compareFacts(
  expected: JsonObject,
  observed: ObservedFacts,
  who: string,
  blame: Blame,
): Objection | undefined {
  const { facts = {} } = observed;
  for (const [name, wanted] of Object.entries(expected)) {
    const found = (Object.hasOwn(facts, name) ? facts[name] : undefined) ?? null;
    const hidden = isRedacted(found) || isRedacted(wanted) ? 'it is redacted' : undefined;
    const problem = whyUnreliable(name, observed) ?? hidden;
    if (problem) return insufficient(`${who} cannot show its ${name}: ${problem}`);
    if (whereItDiffers(wanted, found) !== undefined)
      return blame(`${who} has ${showValue(found)}, not ${showValue(wanted)}, as its ${name}`);
  }
  return undefined;
}
