import { isList, mapTexts } from '../model/json.js';
import { NO_VOCABULARY, traitsOfLine, type Labelled } from '../model/labels.js';
import type { RuleDefinition } from '../model/match.js';
import type { CaptureRecord } from '../model/records.js';
import type { Facts, NearestMiss } from '../model/summary.js';
import { Secrets } from '../redaction/secrets.js';
import { redactText } from '../redaction/index.js';
import { splitTarget } from '../wire/http.js';
import { HomeFolderMask } from './home-folders.js';

const WORD = /[\p{L}\p{N}_-]+/gu;
const QUALIFIED_WORD = /[\p{L}\p{N}_-]+(?:[.:/][\p{L}\p{N}_-]+)*/gu;
const contentFields = new Set([
  'headers',
  'trailers',
  'body',
  'bodyEncoding',
  'requestBody',
  'requestBodyEncoding',
  'fields',
  'unused',
]);

function withoutContent<T extends object>(record: T): T {
  return Object.fromEntries(Object.entries(record).filter(([key]) => !contentFields.has(key))) as T;
}

/**
 * Masks the records of a published copy. It removes headers and bodies, replaces home folders, and
 * gives an alias to each ID that a server listed, since a list may hold private names. An ID stays
 * readable if a chosen attempt's request or scenario names it, because the verdict may depend on
 * it.
 *
 * Pass all records to the two `learn` methods before masking any.
 */
export class Masks {
  #vocabulary = NO_VOCABULARY;
  #homes = new HomeFolderMask();
  /** An older release may have recorded a credential in a rule's text. */
  #secrets = new Secrets();
  #publicNames = new Set<string>();
  #listedIds = new Set<string>();
  #aliases = new Map<string, string>();

  /**
   * Takes every record, even a withheld one, because a kept note or URL may repeat an ID from it.
   */
  learnPrivateNames(record: CaptureRecord): void {
    if (record.type === 'run.start') this.#vocabulary = record.vocabulary ?? NO_VOCABULARY;
    if ('directory' in record) this.#homes.learn(record.directory);
    if (record.type !== 'request' && record.type !== 'response') return;
    for (const facts of [
      record.facts,
      record.type === 'response' ? record.native?.facts : undefined,
    ]) {
      for (const id of this.#listOf(record, facts) ?? []) this.#listedIds.add(String(id));
    }
  }

  /** Takes the records of the chosen attempts. */
  learnPublicNames(record: CaptureRecord): void {
    if (record.type === 'request') {
      for (const value of Object.values(record.facts ?? {}))
        if (typeof value === 'string') this.#keepWordsOf(value);
    }
    if (record.type !== 'attempt.start' || !record.scenario) return;
    const { message = '', expect = {}, rules } = record.scenario;
    this.#keepWordsOf(message);
    mapTexts([Object.values(expect), rules], (text) => (this.#publicNames.add(text), text));
    // Expectations are published unmasked, so the words that they are compared with must be too.
    mapTexts(Object.values(expect), (text) => (this.#keepWordsOf(text), text));
  }

  mask<R extends CaptureRecord>(original: R): R {
    const record: CaptureRecord = withoutContent(original);
    if ('path' in record && record.path && !record.label) record.path = this.#maskIds(record.path);
    switch (record.type) {
      case 'request': {
        const { path } = splitTarget(record.url);
        if (!record.label)
          record.url = this.#maskIds(path) + this.#maskIds(record.url.slice(path.length));
        record.facts &&= this.#maskFacts(record, record.facts);
        break;
      }
      case 'response':
        record.facts &&= this.#maskFacts(record, record.facts);
        record.close &&= { code: record.close.code, first: record.close.first };
        record.error &&= { ...record.error, message: this.#maskIds(record.error.message) };
        record.native &&= {
          ...record.native,
          facts: this.#maskFacts(record, record.native.facts),
        };
        break;
      case 'message':
        record.native &&= withoutContent(record.native);
        break;
      case 'note':
        record.data = mapTexts(record.data, (text) => this.#maskIds(text));
        break;
      case 'rule.armed':
        record.definition &&= this.#maskRule(record.definition);
        break;
      case 'rule.disarmed':
        record.nearestMiss &&= this.#maskNearestMiss(record.nearestMiss);
        break;
      case 'fault.skipped':
        record.reason = this.#maskIds(record.reason);
        break;
      case 'attempt.start':
        if (record.scenario?.rules) {
          const rules = mapTexts(record.scenario.rules, (text) => redactText(text, this.#secrets));
          record.scenario = { ...record.scenario, rules };
        }
        record.rules &&= record.rules.map((rule) => this.#maskRule(rule));
        break;
      default:
    }
    return this.maskHomes(record as R);
  }

  maskText(text: string): string {
    return this.#homes.mask(this.#maskIds(text));
  }

  maskHomes<T>(value: T): T {
    return mapTexts(value, (text) => this.#homes.mask(text));
  }

  #keepWordsOf(text: string): void {
    for (const word of [...(text.match(WORD) ?? []), ...(text.match(QUALIFIED_WORD) ?? [])])
      this.#publicNames.add(word);
  }

  /** Each ID gets one alias, so a list keeps its length and an ID can be followed across lines. */
  #aliasOf(id: string): string {
    if (this.#publicNames.has(id) || !this.#listedIds.has(id)) return id;
    const alias = this.#aliases.get(id) ?? `masked~${this.#aliases.size + 1}`;
    this.#aliases.set(id, alias);
    return alias;
  }

  #maskIds(text: string): string {
    const hide = (word: string): string => this.#aliasOf(word);
    return hide(text).replace(QUALIFIED_WORD, hide).replace(WORD, hide);
  }

  #listOf(line: Labelled, facts: Facts | undefined): unknown[] | undefined {
    const list = facts?.[traitsOfLine(this.#vocabulary, line).list ?? ''];
    return isList(list) ? list : undefined;
  }

  #maskFacts(line: Labelled, facts: Facts): Facts {
    const { list = '' } = traitsOfLine(this.#vocabulary, line);
    const masked = this.#listOf(line, facts)?.map((id) => this.#aliasOf(String(id)));
    return masked ? { ...facts, [list]: masked } : facts;
  }

  #maskRule(rule: RuleDefinition): RuleDefinition {
    const masked = mapTexts(rule, (text) => this.#maskIds(redactText(text, this.#secrets)));
    return { ...masked, id: rule.id, action: rule.action };
  }

  #maskNearestMiss(miss: NearestMiss): NearestMiss {
    const [field, expected, actual] = [miss.field, miss.expected, miss.actual].map(
      (text) => text && this.#maskIds(text),
    );
    return { ...miss, field, expected, actual, message: this.#maskIds(miss.message) };
  }
}
