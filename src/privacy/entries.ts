import { dig, digText, isObject, parseJson, type JsonObject } from '../model/json.js';
import type { RuleDefinition } from '../model/match.js';
import type { Entry } from '../model/records.js';
import type { RecordedScenario } from '../model/scenario.js';
import type { Facts } from '../model/summary.js';
import { FOREIGN, ORDINARY, secretScope, type SecretScope } from '../profiles/opencode/secrets.js';
import { mapValues, redactJson } from './json.js';
import type { Secrets } from './secrets.js';
import { redactTarget, redactText } from './text.js';

/** Settings of a rule that hold a piece of traffic, and are redacted as that traffic would be. */
const payloadFields = new Set(['body', 'patch', 'data', 'message']);
const identityFields = new Set(['action', 'ids', 'session', 'method', 'stage', 'direction']);

function redactPayload(payload: unknown, scope: SecretScope, secrets: Secrets): unknown {
  const json = typeof payload === 'string' ? parseJson(payload) : undefined;
  if (!isObject(json)) return redactJson(payload, scope, secrets);
  const redacted = redactJson(json, scope, secrets);
  return redacted === json ? payload : JSON.stringify(redacted);
}

function redactSettings(settings: JsonObject, scope: SecretScope, secrets: Secrets): JsonObject {
  return mapValues(settings, (value, key) => {
    if (identityFields.has(key)) return value;
    if (key === 'match' && isObject(value)) return redactSettings(value, scope, secrets);
    if (payloadFields.has(key)) return redactPayload(value, scope, secrets);
    return dig(redactJson({ [key]: value }, FOREIGN, secrets), key);
  });
}

export function redactRule(rule: RuleDefinition, secrets: Secrets): RuleDefinition {
  const scope = { ...secretScope(digText(rule, 'match', 'path') ?? ''), opencode: true };
  // The first pass learns what the second scrubs from the description.
  redactSettings(rule, scope, secrets);
  return { ...redactSettings(rule, scope, secrets), id: rule.id, action: rule.action };
}

export function redactObject(object: JsonObject, secrets: Secrets): JsonObject {
  const redacted = redactJson(object, ORDINARY, secrets);
  return isObject(redacted) ? redacted : {};
}

export function redactScenario(scenario: RecordedScenario, secrets: Secrets): RecordedScenario {
  const { rules, description, message, setup } = scenario;
  return {
    ...scenario,
    rules: rules?.map((rule) => (typeof rule === 'string' ? rule : redactRule(rule, secrets))),
    setup: setup && redactObject(setup, secrets),
    description: description && redactText(description, secrets),
    message: message && redactText(message, secrets),
  };
}

function redactFacts(facts: Facts | undefined, secrets: Secrets): void {
  if (facts?.text) facts.text = redactText(facts.text, secrets);
  if (facts?.files) facts.files = facts.files.map((name) => redactText(name, secrets));
}

/**
 * Redacts an entry in place, on its way into the journal. Headers and bodies arrive redacted:
 * that takes their route, which only the exchange knows.
 */
export function redactEntry(entry: Entry, secrets: Secrets): void {
  switch (entry.type) {
    case 'request':
      entry.url = redactTarget(entry.url, secrets, entry.label !== undefined);
      return redactFacts(entry.facts, secrets);
    case 'response':
    case 'response.start':
      entry.contentType &&= secrets.scrub(entry.contentType);
      if (entry.type === 'response' && entry.error) {
        entry.error = { ...entry.error, message: redactText(entry.error.message, secrets) };
      }
      return;
    case 'message':
      entry.fields &&= redactText(entry.fields, secrets);
      return;
    case 'note':
      entry.data = redactJson(entry.data, ORDINARY, secrets);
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
