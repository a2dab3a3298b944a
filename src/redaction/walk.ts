// The one walker. Every decoder hands it values, and so does each text that has some inside.
import { digText, isList, isObject, type JsonObject } from '../model/json.js';
import { Blanks } from './blanks.js';
import { CommandRedactor } from './commands.js';
import type { SecretScope } from './policy.js';
import type { Secrets } from './secrets.js';
import { isPairValue, mapItems, mapPairs, mapValues, pairName } from './shapes.js';
import { isGrantCode, isLoginPart, isModelToken } from './siblings.js';
import { Texts } from './texts.js';
import { maskParameter, maskUrls } from './urls.js';
import { isNamesake, isOpaque, isVariableName, isWord } from './values.js';

/** Under these, `key` names a field of a form. */
const FORM_FIELDS = /^(?:form|fields|prompts|when)$/;
const SCHEMA_TYPE = /^(?:string|object|array|integer|number|boolean)$/;
const QUERY = /^query(?:String|Params)?$/;

/** Two names in a row are a list of names. */
function isPairedValue(item: string): boolean {
  if (/^--?[a-z]/.test(item) || /^[a-z_]+$/i.test(item)) return false;
  return (isOpaque(item) && !isVariableName(item)) || /^(basic|bearer) /i.test(item);
}

export class Walk {
  readonly #texts: Texts;
  readonly #blanks: Blanks;
  #reader: CommandRedactor | undefined;

  constructor(
    private readonly scope: SecretScope,
    private readonly secrets: Secrets,
    /** False when it only learns. */
    private readonly scrubs = true,
  ) {
    this.#blanks = new Blanks(secrets);
    this.#texts = new Texts(secrets, scrubs, {
      field: (name, value) => this.field(name, value),
      commands: (prose) => this.#commands.inText(prose),
    });
  }

  /** Never changes `value`, and returns that same value if it holds nothing to redact. */
  value(value: unknown, parent = ''): unknown {
    if (typeof value === 'string') return this.text(value);
    if (isList(value)) return this.#list(value, parent);
    if (!isObject(value)) return value;
    const name = pairName(value, this.secrets.names.matters);
    const walked = mapValues(value, (child, key) => {
      if (typeof child === 'string' && !isPairValue(key)) {
        if (isModelToken(value, key)) return this.text(child);
        if (isGrantCode(value, key, child)) return this.parameter(key, child);
        if (isLoginPart(value, child)) return this.field(key, child, 'auth');
      }
      if (name === undefined || !isPairValue(key)) return this.field(key, child, parent);
      if (this.#blanks.marksPair(name)) return this.#blanks.named(name, child);
      if (QUERY.test(parent)) return this.parameter(name, child);
      return this.secrets.names.matters(name)
        ? this.field(name, child)
        : this.field(key, child, parent);
    });
    return this.scrubs ? this.#scrubKeys(walked) : walked;
  }

  text(text: string): string {
    return this.#texts.read(text);
  }

  field(key: string, value: unknown, parent = ''): unknown {
    const { scope, secrets } = this;
    const kind = secrets.names.fieldKind(key);
    if (parent === 'properties' && SCHEMA_TYPE.test(digText(value, 'type') ?? ''))
      return this.#schema(key, value);
    if (kind !== 'ordinary' && isNamesake(key, value, parent)) return value;
    if (kind === 'credential' || this.#isPlaced(key, parent))
      return this.#blanks.credential(key, value);
    if (kind === 'credentials') return this.#credentials(key, value);
    if (scope.answers?.has(key)) return this.#blanks.suspect(value);
    if (typeof value === 'string') {
      if (kind === 'identity') return maskUrls(value, secrets);
      if (kind === 'suspect' && !isWord(value) && !/^[/~]|^\w+ \w+ /.test(value))
        return this.#blanks.suspect(value);
      if (kind === 'environment' || kind === 'headers') return this.#texts.readPairs(key, value);
      return kind === 'command' ? this.#commands.line(value) : this.text(value);
    }
    if (kind === 'environment' || (scope.holdsSettings && key === 'variables'))
      return mapPairs(value, '=', this.#blanks.variable, (other) => this.value(other, key));
    if (kind === 'headers')
      return mapPairs(value, ':', this.#header, (other) => this.#rawHeaders(other));
    if (key === 'query' && isObject(value))
      return mapValues(value, (child, name) => this.parameter(name, child));
    return this.value(value, key);
  }

  /** A form's field, whose name can spell out a path, as `mcp[env][A]` and `tls.key` do. */
  path(name: string, value: string): string {
    const [own = '', parent = ''] = name
      .split(/[.[\]]+/, 64)
      .filter(Boolean)
      .reverse();
    const whole = this.field(name, value);
    if (whole !== this.text(value)) return String(whole);
    return digText(this.field(parent, { [own]: value }), own) ?? String(whole);
  }

  parameter(name: string, value: unknown): unknown {
    if (typeof value !== 'string') return this.field(name, value, 'query');
    return this.text(maskParameter(name, value, this.secrets));
  }

  get #commands(): CommandRedactor {
    return (this.#reader ??= new CommandRedactor(this.secrets, {
      text: (text) => this.#texts.read(text, true),
      field: (name, value) => this.field(name, value),
      header: this.#header,
      variable: this.#blanks.variable,
    }));
  }

  /** A schema describes a credential, and holds one only as a value that it gives. */
  #schema(key: string, schema: unknown): unknown {
    const walked = this.value(schema, key);
    if (!isObject(walked) || this.secrets.names.fieldKind(key) !== 'credential') return walked;
    return mapValues(walked, (child, name) =>
      /^(?:default|const|value|key)$/.test(name) ? this.#blanks.credential(key, child) : child,
    );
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
    if (this.scope.fields.has(key))
      return !FORM_FIELDS.test(parent) && !(parent === 'error' && key === 'code');
    if (key !== 'key' && key !== 'access' && key !== 'refresh') return false;
    if (parent === 'value' || parent === 'oauth' || parent === 'auth') return true;
    return key === 'key' && this.secrets.names.fieldKind(`${parent}Key`) === 'credential';
  }

  #credentials(name: string, value: unknown): unknown {
    const { names } = this.secrets;
    if (isList(value)) return mapItems(value, (item) => this.#credentials(name, item));
    if (isObject(value)) {
      const isRecord = (key: string): boolean =>
        key === 'name' || key === 'model' || names.fieldKind(key) === 'identity';
      return mapValues(value, (child, key) => {
        if (isRecord(key) || names.fieldKind(key) === 'credential') return this.field(key, child);
        return this.#credentials(name, child);
      });
    }
    if (typeof value !== 'string') return value;
    // A model's tokens are counts and pieces of words, and a list of secrets often only names them.
    if (/tokens/i.test(name) && /^[\d.,]*$|^\W*[a-z]{0,12}\W*$/i.test(value)) return value;
    if (isVariableName(value) && names.matters(value)) return value;
    return /\s|:\/\//.test(value)
      ? this.#blanks.suspect(value)
      : this.#blanks.credential(name, value);
  }

  readonly #header = (name: string, value: unknown): unknown => {
    if (this.secrets.names.isHarmlessHeader(name)) return this.value(value, name);
    return this.#blanks.marksPair(name)
      ? this.#blanks.named(name, value)
      : this.#blanks.suspect(value);
  };

  /** Node lists names and values in turn; a table lists the titles of its columns. */
  #rawHeaders(value: unknown): unknown {
    if (!isList(value)) return this.value(value);
    return mapItems(value, (item, at) => {
      const name = at % 2 === 1 ? value[at - 1] : undefined;
      const isValue = typeof name === 'string' && typeof item === 'string' && !isWord(item);
      return isValue && this.#blanks.marksPair(name) && !this.#blanks.marksPair(item)
        ? this.#blanks.named(name, item)
        : this.value(item);
    });
  }

  #list(list: unknown[], parent: string): unknown[] {
    const { names } = this.secrets;
    const isCommand = names.fieldKind(parent) === 'command';
    return mapItems(list, (item, at) => {
      const before = list[at - 1];
      if (typeof item !== 'string') return this.value(item, parent);
      const isFlag = typeof before === 'string' && /^(?!--no-)-[\w.-]+$/.test(before);
      if (isFlag && /^credential|^suspect/.test(names.fieldKind(before))) {
        // A generated value can begin with a dash.
        if (!/^--?[a-z]/.test(item) || (item[1] !== '-' && isOpaque(item)))
          return this.field(before, item);
      }
      const isPair = list.length === 2 && typeof before === 'string' && !isFlag;
      if (isPair && this.#blanks.marksPair(before) && isPairedValue(item))
        return this.#blanks.named(before, item);
      return isCommand ? this.#commands.argument(list, at, item) : this.text(item);
    });
  }
}

/** A secret can be quoted earlier in a document than the name that marks it, so that takes two passes. */
export function redacting<T>(scope: SecretScope, secrets: Secrets, pass: (walk: Walk) => T): T {
  const walk = new Walk(scope, secrets);
  const known = secrets.learned;
  const redacted = pass(walk);
  return secrets.learned === known ? redacted : pass(walk);
}
