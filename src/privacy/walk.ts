// The one walker. Every decoder hands it values, and it reads each text for JSON of its own.
import { digText, isList, isObject, type JsonObject } from '../model/json.js';
import { findJson } from './embedded-json.js';
import { maskNamed } from './free-text.js';
import { learnField, learnHeader, learnSuspect, maskHeader } from './learning.js';
import { hasMark } from './marks.js';
import { REDACTED } from './names.js';
import type { SecretScope } from './policy.js';
import type { Secrets } from './secrets.js';
import { blank, mapItems, mapPairs, mapValues, pairName } from './shapes.js';
import { maskParameter, maskUrls } from './urls.js';
import { isOpaque, isVariableName, isWord } from './values.js';

/** How many times JSON is looked for inside a string of JSON. */
const QUOTING = 8;
/** Under these, `key` names a field of a form. */
const FORM_FIELDS = /^(?:form|fields|prompts|when)$/;
const SCHEMA_TYPE = /^(?:string|object|array|integer|number|boolean)$/;
const NAME_BEFORE = /([\w.-]+)["']? ?[:=] ?$/;
const HEADER_FLAG = /^(?:-H|--headers?)$/;
const VARIABLE_FLAG = /^(?:-e|--env)$/;
const FLAG_IN_COMMAND = /(?<=^|\s)(-H|--headers?|-e|--env)([ =])(?:(["'])([^"'\n]*)|([^\s"']+))/g;

export class Walk {
  #quoting = 0;

  constructor(
    private readonly scope: SecretScope,
    private readonly secrets: Secrets,
    /** False when it only learns. */
    private readonly scrubs = true,
  ) {}

  /** Never changes `value`, and returns that same value if it holds nothing to redact. */
  value(value: unknown, parent = ''): unknown {
    if (typeof value === 'string') return this.text(value);
    if (isList(value)) return this.#list(value, parent);
    if (!isObject(value)) return value;
    const name = pairName(value);
    const walked = mapValues(value, (child, key) =>
      name !== undefined && /^value$/i.test(key) && this.#marksPair(name)
        ? this.#named(name, child)
        : this.field(key, child, parent),
    );
    return this.scrubs ? this.#scrubKeys(walked) : walked;
  }

  text(text: string, isCommand = false): string {
    const { secrets } = this;
    const isMarked = hasMark(text, secrets.names);
    if (!isMarked && !text.includes('\\')) return this.#scrub(maskUrls(text, secrets));
    if (this.#quoting === QUOTING) return REDACTED;
    const flat = (part: string): string =>
      this.#scrub(maskNamed(maskUrls(part, secrets), secrets, isCommand));
    let shown = '';
    let done = 0;
    this.#quoting++;
    for (const { start, end, value, added } of findJson(text)) {
      const name = NAME_BEFORE.exec(text.slice(Math.max(done, start - 64), start))?.[1];
      const walked = this.field(name ?? '', value);
      const json = walked === value ? undefined : JSON.stringify(walked);
      shown += flat(text.slice(done, start));
      shown += json?.slice(0, json.length - added) ?? text.slice(start, end);
      done = end;
    }
    this.#quoting--;
    return shown + flat(text.slice(done));
  }

  field(key: string, value: unknown, parent = ''): unknown {
    const { scope, secrets } = this;
    const kind = secrets.names.fieldKind(key);
    if (parent === 'properties' && SCHEMA_TYPE.test(digText(value, 'type') ?? ''))
      return this.value(value, key);
    if (kind === 'credential' || this.#isPlaced(key, parent)) return this.#credential(key, value);
    if (kind === 'credentials') return this.#credentials(key, value);
    if (scope.answers?.has(key)) return this.#suspect(value);
    if (typeof value === 'string') {
      if (kind === 'identity') return maskUrls(value, secrets);
      if (kind === 'suspect' && !isWord(value) && !/^[/~]|^\w+ \w+ /.test(value))
        return this.#suspect(value);
      return kind === 'command' ? this.#command(value) : this.text(value);
    }
    if (kind === 'environment' || (scope.holdsSettings && key === 'variables'))
      return mapPairs(value, '=', this.#variable, (other) => this.value(other, key));
    if (kind === 'headers')
      return mapPairs(value, ':', this.#header, (other) => this.#rawHeaders(other));
    if (key === 'query' && isObject(value))
      return mapValues(value, (child, name) => this.parameter(name, child));
    return this.value(value, key);
  }

  parameter(name: string, value: unknown): unknown {
    if (typeof value !== 'string') return this.field(name, value, 'query');
    return this.text(maskParameter(name, value, this.secrets));
  }

  #scrub(text: string): string {
    return this.scrubs ? this.secrets.scrub(text) : text;
  }

  #scrubKeys(object: JsonObject): JsonObject {
    const { secrets } = this;
    const scrub = (key: string): string =>
      secrets.names.fieldKind(key) === 'ordinary' ? secrets.scrub(maskUrls(key, secrets)) : key;
    if (Object.keys(object).every((key) => scrub(key) === key)) return object;
    return Object.fromEntries(Object.entries(object).map(([key, child]) => [scrub(key), child]));
  }

  /** A name that is harmless elsewhere: `tls.key`, a stored `value.access`, or one of the route's. */
  #isPlaced(key: string, parent: string): boolean {
    if (this.scope.fields.has(key)) return !FORM_FIELDS.test(parent);
    if (key !== 'key' && key !== 'access' && key !== 'refresh') return false;
    if (parent === 'value' || parent === 'oauth') return true;
    return key === 'key' && this.secrets.names.fieldKind(`${parent}Key`) === 'credential';
  }

  #credential(name: string, value: unknown): unknown {
    const { secrets } = this;
    return blank(value, name, secrets.names, (text, key) => {
      if (key === name || secrets.names.matters(key)) learnField(key, text, secrets);
      else learnSuspect(text, secrets);
    });
  }

  #credentials(name: string, value: unknown): unknown {
    const { names } = this.secrets;
    if (isList(value)) return mapItems(value, (item) => this.#credentials(name, item));
    if (isObject(value)) {
      const isRecord = (key: string): boolean =>
        key === 'name' || names.fieldKind(key) === 'identity';
      return mapValues(value, (child, key) => {
        if (isRecord(key) || names.fieldKind(key) === 'credential') return this.field(key, child);
        return this.#credentials(name, child);
      });
    }
    if (typeof value !== 'string') return value;
    // A model's tokens are counts and pieces of words, and a list of secrets often only names them.
    if (/tokens/i.test(name) && /^[\d.,]*$|^\W*[a-z]{0,12}\W*$/i.test(value)) return value;
    if (isVariableName(value) && names.matters(value)) return value;
    return /\s|:\/\//.test(value) ? this.#suspect(value) : this.#credential(name, value);
  }

  #suspect(value: unknown): unknown {
    const { secrets } = this;
    return blank(value, '', secrets.names, (text, key) => {
      if (secrets.names.fieldKind(key) === 'credential') learnField(key, text, secrets);
      else learnSuspect(text, secrets);
    });
  }

  #marksPair(name: string): boolean {
    return this.secrets.names.isCredentialHeader(name);
  }

  #named(name: string, value: unknown): unknown {
    if (typeof value !== 'string' || value === '') return this.#credential(name, value);
    if (/cookie$/i.test(name)) learnHeader(name, value, this.secrets);
    else learnField(name, value, this.secrets);
    return maskHeader(name, value);
  }

  readonly #header = (name: string, value: unknown): unknown => {
    if (this.secrets.names.isHarmlessHeader(name)) return this.value(value, name);
    return this.#marksPair(name) ? this.#named(name, value) : this.#suspect(value);
  };

  /** Only a credential is remembered, or `PATH` would vanish from every line. */
  readonly #variable = (name: string, value: unknown): unknown => {
    const { secrets } = this;
    if (secrets.names.fieldKind(name) === 'credential') return this.#credential(name, value);
    return blank(value, name, secrets.names, (text) => maskUrls(text, secrets));
  };

  /** Node lists names and values in turn; a table lists the titles of its columns. */
  #rawHeaders(value: unknown): unknown {
    if (!isList(value)) return this.value(value);
    return mapItems(value, (item, at) => {
      const name = at % 2 === 1 ? value[at - 1] : undefined;
      const isValue = typeof name === 'string' && typeof item === 'string' && !isWord(item);
      return isValue && this.#marksPair(name) && !this.#marksPair(item)
        ? this.#named(name, item)
        : this.value(item);
    });
  }

  #list(list: unknown[], parent: string): unknown[] {
    const { names } = this.secrets;
    const isCommand = names.fieldKind(parent) === 'command';
    return mapItems(list, (item, at) => {
      const before = list[at - 1];
      if (typeof item !== 'string') return this.value(item, parent);
      if (typeof before === 'string' && !/^--?[a-z]/.test(item)) {
        if (/^(?!--no-)-[\w.-]+$/.test(before)) return this.#argument(before, item, isCommand);
        // Two names in a row are a list of names.
        const isValue = (isOpaque(item) && !isVariableName(item)) || /^(basic|bearer) /i.test(item);
        if (list.length === 2 && this.#marksPair(before) && isValue && !/^[a-z_]+$/i.test(item))
          return this.#named(before, item);
      }
      return isCommand ? this.#command(item) : this.text(item);
    });
  }

  #argument(flag: string, value: string, isCommand: boolean): unknown {
    const kind = this.secrets.names.fieldKind(flag);
    if (kind.startsWith('credential') || kind === 'suspect') return this.field(flag, value);
    if (!isCommand) return this.text(value);
    if (flag === '--key' && isOpaque(value)) return this.#suspect(value);
    if (/^(?:-u|--user)$/.test(flag) && /^[^:]*:(?!\d+$|\/\/)/.test(value)) {
      const [user = ''] = value.split(':', 1);
      learnField('password', value.slice(user.length + 1), this.secrets);
      return `${user}:${REDACTED}`;
    }
    return this.#command(this.#setting(flag, value));
  }

  /** `-H "Name: value"` and `-e NAME=value`. */
  #setting(flag: string, setting: string): string {
    const isHeader = HEADER_FLAG.test(flag);
    if (!isHeader && !VARIABLE_FLAG.test(flag)) return setting;
    const [separator, map] = isHeader ? [':', this.#header] : ['=', this.#variable];
    const mapped = mapPairs([setting], separator, map, (other) => other);
    return isList(mapped) ? String(mapped[0]) : setting;
  }

  #command(command: string): string {
    return this.text(command, true).replace(
      FLAG_IN_COMMAND,
      (_, flag: string, gap: string, quote?: string, quoted?: string, bare?: string) =>
        flag + gap + (quote ?? '') + this.#setting(flag, quoted ?? bare ?? ''),
    );
  }
}

/** A secret can be quoted earlier in a document than the name that marks it, so that takes two passes. */
export function redacting<T>(scope: SecretScope, secrets: Secrets, pass: (walk: Walk) => T): T {
  const walk = new Walk(scope, secrets);
  const known = secrets.learned;
  const redacted = pass(walk);
  return secrets.learned === known ? redacted : pass(walk);
}
