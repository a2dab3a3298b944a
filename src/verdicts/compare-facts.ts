import { firstDifference, isList, isObject, type JsonObject } from '../model/json.js';
import type { Facts } from '../model/summary.js';
import { REDACTED } from '../redaction/names.js';
import { insufficient, listed, type Blame, type Finding } from './finding.js';

const LONGEST_SHOWN = 120;

/** Facts, with what is known to be wrong with them. */
export interface Witness {
  facts?: Facts;
  factProblems?: Record<string, string>;
  /** Why a body that could have given more was not read. */
  uninspected?: string;
}

export function showValue(value: unknown): string {
  const isNames = isList(value) && value.every((item) => typeof item === 'string');
  const text = isNames ? listed(value) : JSON.stringify(value ?? null);
  return text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text;
}

export function isRedacted(value: unknown): boolean {
  return JSON.stringify(value ?? null).includes(REDACTED);
}

/** Why the proxy cannot vouch for this fact, if that is so. */
export function doubtAbout(name: string, witness: Witness): string | undefined {
  const { facts = {}, factProblems = {}, uninspected } = witness;
  if (Object.hasOwn(factProblems, name)) return factProblems[name];
  return !Object.hasOwn(facts, name) && uninspected ? `its body is ${uninspected}` : undefined;
}

/** The part of `found` that `wanted` asks about, with null for each field that is absent. */
function asAsked(wanted: unknown, found: unknown): unknown {
  if (!isObject(wanted) || !isObject(found)) return found ?? null;
  return Object.fromEntries(
    Object.entries(wanted).map(([key, part]) => [
      key,
      asAsked(part, Object.hasOwn(found, key) ? found[key] : null),
    ]),
  );
}

/** The dotted path at which `found` first differs from an expected subset. Absent equals null. */
export function whereItDiffers(wanted: unknown, found: unknown): string | undefined {
  return firstDifference(wanted, asAsked(wanted, found), '');
}

/** `who` opens the reason. */
export function compareFacts(
  expected: JsonObject,
  witness: Witness,
  who: string,
  blame: Blame,
): Finding | undefined {
  const { facts = {} } = witness;
  for (const [name, wanted] of Object.entries(expected)) {
    const found = (Object.hasOwn(facts, name) ? facts[name] : undefined) ?? null;
    const hidden = isRedacted(found) || isRedacted(wanted) ? 'it is redacted' : undefined;
    const doubt = doubtAbout(name, witness) ?? hidden;
    if (doubt) return insufficient(`${who} cannot show its ${name}: ${doubt}`);
    if (whereItDiffers(wanted, found) !== undefined)
      return blame(`${who} has ${showValue(found)}, not ${showValue(wanted)}, as its ${name}`);
  }
  return undefined;
}
