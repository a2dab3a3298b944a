// Redacts the capture lines, and the rules and scenarios that are recorded in them.
import { dig, digText, isList, isObject, mapTexts, type JsonObject } from '../model/json.js';
import type { RuleDefinition } from '../model/match.js';
import type { Entry } from '../model/records.js';
import type { RecordedScenario } from '../model/scenario.js';
import { redactJson, redactText } from './index.js';
import { REDACTED } from './names.js';
import { PLAIN, MAY_HOLD_SETTINGS, type SecretScope } from './policy.js';
import type { Secrets } from './secrets.js';
import { mapValues } from './json-maps.js';
import { hideTokens, hideTokensInJson } from './token-shapes.js';

/** Settings of a rule that hold a piece of traffic, and are redacted as that traffic would be. */
const payloadFields = new Set(['body', 'patch', 'data', 'message']);
/** Settings that name things, which readers of the capture must be able to match. */
const unredactedRuleFields = new Set([
  'action',
  'ids',
  'session',
  'method',
  'event',
  'stage',
  'direction',
]);

function redactSettings(settings: JsonObject, scope: SecretScope, secrets: Secrets): JsonObject {
  return mapValues(settings, (value, key) => {
    if (unredactedRuleFields.has(key)) return hideTokensInJson(value);
    if (key === 'match' && isObject(value)) return redactSettings(value, scope, secrets);
    if (key === 'facts') return redactFacts(value, secrets);
    if (payloadFields.has(key)) return redactJson(value, scope, secrets);
    return dig(redactJson({ [key]: value }, PLAIN, secrets), key);
  });
}

export function redactRule(rule: RuleDefinition, secrets: Secrets): RuleDefinition {
  const scope = {
    ...secrets.policy.scopeOf(digText(rule, 'match', 'path') ?? ''),
    holdsSettings: true,
  };
  // The first pass learns the rule's secrets, so that the second can scrub them from its description.
  redactSettings(rule, scope, secrets);
  return { ...redactSettings(rule, scope, secrets), id: rule.id, action: rule.action };
}

export function redactObject(object: JsonObject, secrets: Secrets): JsonObject {
  const redacted = redactJson(object, MAY_HOLD_SETTINGS, secrets);
  return isObject(redacted) ? redacted : {};
}

/** Expected facts and note data are redacted as the real ones will be, so they still compare. */
function redactExpected(value: unknown, secrets: Secrets): unknown {
  if (isList(value)) return value.map((item) => redactExpected(item, secrets));
  if (!isObject(value)) return value;
  return mapValues(value, (child, key) => {
    if (key === 'facts') return redactFacts(child, secrets);
    return key === 'data' || key === 'oneOf'
      ? redactJson(child, MAY_HOLD_SETTINGS, secrets)
      : redactExpected(child, secrets);
  });
}

export function redactScenario(scenario: RecordedScenario, secrets: Secrets): RecordedScenario {
  const { rules, description, message, setup, expect } = scenario;
  return hideTokensInJson({
    ...scenario,
    rules: rules?.map((rule) => (typeof rule === 'string' ? rule : redactRule(rule, secrets))),
    expect: expect && (redactExpected(expect, secrets) as typeof expect),
    setup: setup && redactObject(setup, secrets),
    description: description && redactText(description, secrets),
    message: message && redactText(message, secrets),
  });
}

/** A profile can give a fact any name, so only the values are judged. */
function redactFacts<T>(facts: T, secrets: Secrets): T {
  if (!isObject(facts)) return facts;
  return mapValues(facts, (value, name) => {
    if (secrets.policy.identityFacts?.includes(name)) return hideTokensInJson(value);
    if (value !== null && secrets.policy.secretFacts?.includes(name)) return REDACTED;
    return mapTexts(value, (text) => redactText(text, secrets));
  }) as T;
}

/** Fields that are copied from the traffic, and by which readers search and join a capture. */
interface Identifiers {
  path?: string;
  label?: string;
  method?: string;
  directory?: string;
  session?: string;
  event?: string;
  eventName?: string;
}

/** Remembered secrets are not scrubbed from these, but a well-known token is never a real name. */
function hideTokensInIdentifiers(fields: Identifiers): void {
  // A loop over the names would be slower, and this runs for every line.
  fields.path &&= hideTokens(fields.path);
  fields.label &&= hideTokens(fields.label);
  fields.method &&= hideTokens(fields.method);
  fields.directory &&= hideTokens(fields.directory);
  fields.session &&= hideTokens(fields.session);
  fields.event &&= hideTokens(fields.event);
  fields.eventName &&= hideTokens(fields.eventName);
}

/**
 * Redacts an entry in place, on its way into the journal. Its URL, headers and bodies are
 * already redacted, because that depends on the route, which only the caller knows.
 */
export function redactEntry(entry: Entry, secrets: Secrets): void {
  if ('exchange' in entry || entry.type === 'attempt.start') hideTokensInIdentifiers(entry);
  if ('factProblems' in entry) entry.factProblems &&= hideTokensInJson(entry.factProblems);
  switch (entry.type) {
    case 'request':
      entry.facts &&= redactFacts(entry.facts, secrets);
      return;
    case 'response':
    case 'response.start':
      entry.contentType &&= secrets.scrub(entry.contentType);
      if (entry.type === 'response.start') return;
      entry.facts &&= redactFacts(entry.facts, secrets);
      if (entry.native) entry.native.facts = redactFacts(entry.native.facts, secrets);
      for (const error of [entry.rpcError, entry.native?.rpcError])
        if (error?.message) error.message = redactText(error.message, secrets);
      if (entry.close?.reason) entry.close.reason = redactText(entry.close.reason, secrets);
      entry.error &&= { ...entry.error, message: redactText(entry.error.message, secrets) };
      return;
    case 'message':
      entry.fields &&= redactText(entry.fields, secrets);
      entry.facts &&= redactFacts(entry.facts, secrets);
      entry.contains &&= entry.contains.map(({ event, facts }) => ({
        event: redactText(event, secrets),
        facts: redactFacts(facts, secrets),
      }));
      if (entry.native) hideTokensInIdentifiers(entry.native);
      if (entry.native?.facts) entry.native.facts = redactFacts(entry.native.facts, secrets);
      return;
    case 'rule.disarmed':
      entry.nearestMiss &&= hideTokensInJson(entry.nearestMiss);
      return;
    case 'attempt.end':
      entry.summary &&= hideTokensInJson(entry.summary);
      return;
    case 'note':
      entry.data = redactJson(entry.data, MAY_HOLD_SETTINGS, secrets);
      entry.name = redactText(entry.name, secrets);
      return;
    case 'rule.armed':
      entry.definition &&= redactRule(entry.definition, secrets);
      return;
    case 'attempt.start':
      entry.rules &&= entry.rules.map((rule) => redactRule(rule, secrets));
      entry.scenario &&= redactScenario(entry.scenario, secrets);
      return;
    default:
  }
}
