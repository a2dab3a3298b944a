import { isList, mapTexts } from '../model/json.js';
import { NO_VOCABULARY, traitsOf } from '../model/labels.js';
import type { RuleDefinition } from '../model/match.js';
import type { CaptureRecord } from '../model/records.js';
import type { Facts, NearestMiss } from '../model/summary.js';
import { Secrets } from '../redaction/secrets.js';
import { redactText } from '../redaction/text.js';
import { splitTarget } from '../wire/http.js';
import { HomeMask } from './homes.js';

const WORD = /[\p{L}\p{N}_-]+/gu;
const QUALIFIED_WORD = /[\p{L}\p{N}_-]+(?:[.:/][\p{L}\p{N}_-]+)*/gu;
const storedFields = new Set([
  'headers',
  'trailers',
  'body',
  'bodyEncoding',
  'requestBody',
  'requestBodyEncoding',
  'fields',
  'unused',
]);

function withoutStored<T extends object>(record: T): T {
  return Object.fromEntries(Object.entries(record).filter(([key]) => !storedFields.has(key))) as T;
}

/** What a published copy hides. It learns from every kept record first, and then masks them. */
export class Masks {
  #vocabulary = NO_VOCABULARY;
  #homes = new HomeMask();
  /** An older release may have recorded a credential in a rule's text. */
  #secrets = new Secrets();
  #named = new Set<string>();
  #listed = new Set<string>();
  #aliases = new Map<string, string>();

  /** Any record can show a name that a kept note or URL repeats. */
  learnLists(record: CaptureRecord): void {
    if (record.type === 'run.start') this.#vocabulary = record.vocabulary ?? NO_VOCABULARY;
    if ('directory' in record) this.#homes.learn(record.directory);
    if (record.type !== 'request' && record.type !== 'response') return;
    for (const facts of [
      record.facts,
      record.type === 'response' ? record.native?.facts : undefined,
    ]) {
      for (const id of this.#listOf(record.label, facts) ?? []) this.#listed.add(String(id));
    }
  }

  learnNames(record: CaptureRecord): void {
    if (record.type === 'request') {
      for (const value of Object.values(record.facts ?? {}))
        if (typeof value === 'string') this.#name(value);
    }
    if (record.type !== 'attempt.start' || !record.scenario) return;
    const { message = '', expect = {}, rules } = record.scenario;
    this.#name(message);
    mapTexts([Object.values(expect), rules], (text) => (this.#named.add(text), text));
    // What a side expects is not masked, so neither is what it is compared with.
    mapTexts(Object.values(expect), (text) => (this.#name(text), text));
  }

  mask<R extends CaptureRecord>(original: R): R {
    const record: CaptureRecord = withoutStored(original);
    if ('path' in record && record.path && !record.label) record.path = this.#inText(record.path);
    switch (record.type) {
      case 'request': {
        const { path } = splitTarget(record.url);
        if (!record.label)
          record.url = this.#inText(path) + this.#inText(record.url.slice(path.length));
        record.facts &&= this.#facts(record.label, record.facts);
        break;
      }
      case 'response':
        record.facts &&= this.#facts(record.label, record.facts);
        record.close &&= { code: record.close.code, first: record.close.first };
        record.error &&= { ...record.error, message: this.#inText(record.error.message) };
        record.native &&= {
          ...record.native,
          facts: this.#facts(record.label, record.native.facts),
        };
        break;
      case 'message':
        record.native &&= withoutStored(record.native);
        break;
      case 'note':
        record.data = mapTexts(record.data, (text) => this.#inText(text));
        break;
      case 'rule.armed':
        record.definition &&= this.#rule(record.definition);
        break;
      case 'rule.disarmed':
        record.nearestMiss &&= this.#miss(record.nearestMiss);
        break;
      case 'fault.skipped':
        record.reason = this.#inText(record.reason);
        break;
      case 'attempt.start':
        if (record.scenario?.rules) {
          const rules = mapTexts(record.scenario.rules, (text) => redactText(text, this.#secrets));
          record.scenario = { ...record.scenario, rules };
        }
        record.rules &&= record.rules.map((rule) => this.#rule(rule));
        break;
      default:
    }
    return this.maskHomes(record as R);
  }

  maskText(text: string): string {
    return this.#homes.mask(this.#inText(text));
  }

  maskHomes<T>(value: T): T {
    return mapTexts(value, (text) => this.#homes.mask(text));
  }

  #name(text: string): void {
    for (const word of [...(text.match(WORD) ?? []), ...(text.match(QUALIFIED_WORD) ?? [])])
      this.#named.add(word);
  }

  /** One for one, so a list keeps its length and an ID stays the same ID from line to line. */
  #id(id: string): string {
    if (this.#named.has(id) || !this.#listed.has(id)) return id;
    const alias = this.#aliases.get(id) ?? `masked~${this.#aliases.size + 1}`;
    this.#aliases.set(id, alias);
    return alias;
  }

  #inText(text: string): string {
    const hide = (word: string): string => this.#id(word);
    return hide(text).replace(QUALIFIED_WORD, hide).replace(WORD, hide);
  }

  #listOf(label: string | undefined, facts: Facts | undefined): unknown[] | undefined {
    const list = facts?.[traitsOf(this.#vocabulary, label).list ?? ''];
    return isList(list) ? list : undefined;
  }

  #facts(label: string | undefined, facts: Facts): Facts {
    const { list = '' } = traitsOf(this.#vocabulary, label);
    const masked = this.#listOf(label, facts)?.map((id) => this.#id(String(id)));
    return masked ? { ...facts, [list]: masked } : facts;
  }

  #rule(rule: RuleDefinition): RuleDefinition {
    const masked = mapTexts(rule, (text) => this.#inText(redactText(text, this.#secrets)));
    return { ...masked, id: rule.id, action: rule.action };
  }

  #miss(miss: NearestMiss): NearestMiss {
    const [field, expected, actual] = [miss.field, miss.expected, miss.actual].map(
      (text) => text && this.#inText(text),
    );
    return { ...miss, field, expected, actual, message: this.#inText(miss.message) };
  }
}
