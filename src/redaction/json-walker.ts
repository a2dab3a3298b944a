// Visits every field of a parsed value, and decides from the field's name, its parent and the fields
// beside it whether to hide it. Other strings go to the text reader, which hands back any JSON in them.
import { digText, isList, isObject, type JsonObject } from '../model/json.js';
import { CommandRedactor } from './commands.js';
import { ValueHider } from './hiding.js';
import { OAUTH_GRANT_FIELD } from './names.js';
import type { SecretScope } from './policy.js';
import type { Secrets } from './secrets.js';
import { isPairValue, mapItems, mapKeys, mapPairs, mapValues, pairName } from './json-maps.js';
import { TextReader } from './text-reader.js';
import { maskParameter, maskUrls } from './urls.js';
import { hasOtherMeaning, looksGenerated, isVariableName, isWord } from './values.js';

/** Inside these, `key` is the name of a form's field and not a credential. */
const FORM_FIELDS = /^(?:form|fields|prompts|when)$/;
const SCHEMA_TYPE = /^(?:string|object|array|integer|number|boolean)$/;
const QUERY = /^query(?:String|Params)?$/;

/** The `type` of a stored login, as in `{"type": "oauth", "refresh": "…"}`. */
const LOGIN_TYPE = /^(?:api|oauth|wellknown)$/;
const PROBABILITY_FIELD = /^(?:log_?)?prob(?:ability)?$/i;
/** A `code` such as `invalid_grant` reports an error. */
const STATUS = /^(?:[a-z_]+|[A-Z_]+)$|\s/;

const hasField = (object: JsonObject, name: RegExp): boolean =>
  Object.keys(object).some((key) => name.test(key));

const isLoginPart = ({ type }: JsonObject, value: string): boolean =>
  typeof type === 'string' && LOGIN_TYPE.test(type) && looksGenerated(value);

/** A `token` beside a probability is a piece of a model's output. */
const isModelToken = (object: JsonObject, key: string): boolean =>
  key === 'token' && hasField(object, PROBABILITY_FIELD);

/** A `code` beside a field such as `grant_type` is an OAuth authorization code. */
const isGrantCode = (object: JsonObject, key: string, value: string): boolean =>
  key === 'code' && hasField(object, OAUTH_GRANT_FIELD) && !STATUS.test(value);

/** Tells `["token", "a1b2c3"]`, a name and its value, from `["token", "password"]`, two names. */
function isPairedValue(item: string): boolean {
  if (/^--?[a-z]/.test(item) || /^[a-z_]+$/i.test(item)) return false;
  return (looksGenerated(item) && !isVariableName(item)) || /^(basic|bearer) /i.test(item);
}

export class JsonWalker {
  readonly #textReader: TextReader;
  readonly #hide: ValueHider;
  #commandRedactor: CommandRedactor | undefined;

  constructor(
    private readonly scope: SecretScope,
    private readonly secrets: Secrets,
    /** False when the result will not be stored, so remembered secrets need not be scrubbed. */
    private readonly scrubs = true,
  ) {
    this.#hide = new ValueHider(secrets);
    this.#textReader = new TextReader(secrets, scrubs, {
      field: (name, value) => this.field(name, value),
      commands: (prose) => this.#commands.inText(prose),
    });
  }

  /** Never changes `value`, and returns that same value if it holds nothing to redact. */
  value(value: unknown, parent = ''): unknown {
    if (typeof value === 'string') return this.text(value);
    if (isList(value)) return this.#list(value, parent);
    if (!isObject(value)) return value;
    const name = pairName(value, this.secrets.names.isRelevant);
    const walked = mapValues(value, (child, key) => {
      if (typeof child === 'string' && !isPairValue(key)) {
        if (isModelToken(value, key)) return this.text(child);
        if (isGrantCode(value, key, child)) return this.parameter(key, child);
        if (isLoginPart(value, child)) return this.field(key, child, 'auth');
      }
      if (name === undefined || !isPairValue(key)) return this.field(key, child, parent);
      if (this.#hide.isCredentialName(name)) return this.#hide.named(name, child);
      if (QUERY.test(parent)) return this.parameter(name, child);
      return this.secrets.names.isRelevant(name)
        ? this.field(name, child)
        : this.field(key, child, parent);
    });
    return this.scrubs ? this.#scrubKeys(walked) : walked;
  }

  text(text: string): string {
    return this.#textReader.read(text);
  }

  field(key: string, value: unknown, parent = ''): unknown {
    const { scope, secrets } = this;
    const kind = secrets.names.fieldKind(key);
    if (parent === 'properties' && SCHEMA_TYPE.test(digText(value, 'type') ?? ''))
      return this.#schema(key, value);
    if (kind !== 'ordinary' && hasOtherMeaning(key, value, parent)) return value;
    if (kind === 'credential' || this.#isCredentialHere(key, parent))
      return this.#hide.credential(key, value);
    if (kind === 'credentials') return this.#credentials(key, value);
    if (scope.answers?.has(key)) return this.#hide.ambiguous(value);
    if (typeof value === 'string') {
      if (kind === 'identity') return maskUrls(value, secrets);
      if (kind === 'ambiguous' && !isWord(value) && !/^[/~]|^\w+ \w+ /.test(value))
        return this.#hide.ambiguous(value);
      if (kind === 'environment' || kind === 'headers')
        return this.#textReader.readPairs(key, value);
      return kind === 'command' ? this.#commands.line(value) : this.text(value);
    }
    if (kind === 'environment' || (scope.holdsSettings && key === 'variables'))
      return mapPairs(value, '=', this.#hide.variable, (other) => this.value(other, key));
    if (kind === 'headers')
      return mapPairs(value, ':', this.#header, (other) => this.#rawHeaders(other));
    if (key === 'query' && isObject(value))
      return mapValues(value, (child, name) => this.parameter(name, child));
    return this.value(value, key);
  }

  /** Redacts a form's field, whose name can be a path such as `mcp[env][A]` or `tls.key`. */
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
    return (this.#commandRedactor ??= new CommandRedactor(this.secrets, {
      text: (text) => this.#textReader.read(text, true),
      field: (name, value) => this.field(name, value),
      header: this.#header,
      variable: this.#hide.variable,
    }));
  }

  /** A JSON Schema only describes a credential, unless it gives a value such as a `default`. */
  #schema(key: string, schema: unknown): unknown {
    const walked = this.value(schema, key);
    if (!isObject(walked) || this.secrets.names.fieldKind(key) !== 'credential') return walked;
    return mapValues(walked, (child, name) =>
      /^(?:default|const|value|key)$/.test(name) ? this.#hide.credential(key, child) : child,
    );
  }

  #scrubKeys(object: JsonObject): JsonObject {
    const { secrets } = this;
    return mapKeys(object, (key) =>
      secrets.names.fieldKind(key) === 'ordinary'
        ? secrets.scrubRemembered(maskUrls(key, secrets))
        : key,
    );
  }

  /** Whether the parent or the route makes a credential of an ordinary name, as in `tls.key`. */
  #isCredentialHere(key: string, parent: string): boolean {
    if (this.scope.fields.has(key))
      return !FORM_FIELDS.test(parent) && !(parent === 'error' && key === 'code');
    if (key !== 'key' && key !== 'access' && key !== 'refresh') return false;
    if (parent === 'value' || parent === 'oauth' || parent === 'auth') return true;
    return key === 'key' && this.secrets.names.fieldKind(`${parent}Key`) === 'credential';
  }

  /** Redacts what is under a plural name, such as `api_keys` or `tokens`. */
  #credentials(name: string, value: unknown): unknown {
    const { names } = this.secrets;
    if (isList(value)) return mapItems(value, (item) => this.#credentials(name, item));
    if (isObject(value)) {
      const describesEntry = (key: string): boolean =>
        key === 'name' || key === 'model' || names.fieldKind(key) === 'identity';
      return mapValues(value, (child, key) => {
        if (describesEntry(key) || names.fieldKind(key) === 'credential')
          return this.field(key, child);
        return this.#credentials(name, child);
      });
    }
    if (typeof value !== 'string') return value;
    // A model's `tokens` are counts or pieces of words, and `secrets` often lists only their names.
    if (/tokens/i.test(name) && /^[\d.,]*$|^\W*[a-z]{0,12}\W*$/i.test(value)) return value;
    if (isVariableName(value) && names.isRelevant(value)) return value;
    return /\s|:\/\//.test(value)
      ? this.#hide.ambiguous(value)
      : this.#hide.credential(name, value);
  }

  readonly #header = (name: string, value: unknown): unknown => {
    if (this.secrets.names.isHarmlessHeader(name)) return this.value(value, name);
    return this.#hide.isCredentialName(name)
      ? this.#hide.named(name, value)
      : this.#hide.ambiguous(value);
  };

  /** Node's `rawHeaders` alternates names and values. A table's `headers` are only titles, and stay. */
  #rawHeaders(value: unknown): unknown {
    if (!isList(value)) return this.value(value);
    return mapItems(value, (item, at) => {
      const name = at % 2 === 1 ? value[at - 1] : undefined;
      const isValue = typeof name === 'string' && typeof item === 'string' && !isWord(item);
      return isValue && this.#hide.isCredentialName(name) && !this.#hide.isCredentialName(item)
        ? this.#hide.named(name, item)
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
      if (isFlag && names.isCredentialFlag(before)) {
        // The next item is another flag, unless it is a generated value that begins with a dash.
        if (!/^--?[a-z]/.test(item) || (item[1] !== '-' && looksGenerated(item)))
          return this.field(before, item);
      }
      const isPair = list.length === 2 && typeof before === 'string' && !isFlag;
      if (isPair && this.#hide.isCredentialName(before) && isPairedValue(item))
        return this.#hide.named(before, item);
      return isCommand ? this.#commands.argument(list, at, item) : this.text(item);
    });
  }
}

/**
 * Runs `pass` again if it learned a secret, because a document can quote a secret before the
 * field that identifies it.
 */
export function inTwoPasses<T>(
  scope: SecretScope,
  secrets: Secrets,
  pass: (walker: JsonWalker) => T,
): T {
  const walker = new JsonWalker(scope, secrets);
  const known = secrets.learned;
  const redacted = pass(walker);
  return secrets.learned === known ? redacted : pass(walker);
}
