// Redacts a string that could hold anything: a log, a file, a command or a sentence. JSON inside it
// goes back to the JSON walker. The rest is searched for URLs, settings, assignments and commands.
import { digText, isList, isTooDeep, parseJson } from '../model/json.js';
import { HOLE } from './commands.js';
import { findJson } from './embedded-json.js';
import { maskAssignments } from './assignments.js';
import { withoutLinePrefixes } from './line-prefixes.js';
import { mayHoldCredential } from './name-search.js';
import { REDACTED } from './names.js';
import { updateText } from '../wire/json-text.js';
import type { Secrets } from './secrets.js';
import { maskConfigFile } from './config-files.js';
import { hideTokensInJson } from './token-shapes.js';
import { maskUrls } from './urls.js';

/** JSON can be quoted in a string of other JSON. Deeper than this, the whole string is hidden. */
const MAX_QUOTING_DEPTH = 8;
/** The name in `env = {…}`, which says what the JSON after it is. */
const NAME_BEFORE = /([\w.-]+)["']? ?[:=] ?$/;
const ENTRY = /("([^"]{1,256})"\s{0,64}:\s{0,64}")((?:\\.|[^"\\]){1,16384})"/g;

/** How the JSON walker redacts the things that a text can hold. */
export interface TextParts {
  field(name: string, value: unknown): unknown;
  commands(prose: string): string;
}

export class TextReader {
  #quotingDepth = 0;

  constructor(
    private readonly secrets: Secrets,
    /** False when the result will not be stored, so remembered secrets need not be scrubbed. */
    private readonly scrubs: boolean,
    private readonly parts: TextParts,
  ) {}

  read(text: string, isCommand = false): string {
    const { secrets } = this;
    const mayHold = mayHoldCredential(text, secrets.names);
    if (!mayHold && !text.includes('\\')) return this.#scrub(maskUrls(text, secrets));
    if (this.#quotingDepth >= MAX_QUOTING_DEPTH) return REDACTED;
    // JSON escapes such as `\u0070` can hide a name from the search.
    if (!mayHold) return this.#readWithJson(text, isCommand, false);
    const read = (bare: string): string => {
      const masked = maskConfigFile(bare, secrets, (...setting) => this.#setting(...setting));
      return this.#readWithJson(masked, isCommand, !isCommand);
    };
    const shown = withoutLinePrefixes(text, read);
    // What looked like a line prefix can be the start of a remembered secret.
    return shown === undefined ? read(text) : this.#scrub(shown);
  }

  /** Redacts variables or headers that are in one string, as JSON or as one pair on each line. */
  readPairs(key: string, text: string): string {
    const json =
      /^\s*[[{]/.test(text) && this.#quotingDepth < MAX_QUOTING_DEPTH ? parseJson(text) : undefined;
    const value = json === undefined || isTooDeep(json) ? text.split('\n') : json;
    this.#quotingDepth++;
    const shown = this.parts.field(key, value);
    this.#quotingDepth--;
    if (shown === value) return text;
    return value !== json && isList(shown) ? shown.join('\n') : JSON.stringify(shown);
  }

  #readWithJson(text: string, isCommand: boolean, mayHaveCommands: boolean): string {
    const { secrets, parts } = this;
    // A command goes on after JSON that is one of its arguments, so the JSON leaves a hole.
    const removed: string[] = [];
    const remove = (piece: string): string => (removed.push(piece), HOLE);
    const plainText = (part: string): string =>
      maskAssignments(maskUrls(part, secrets), secrets, isCommand).replaceAll(HOLE, remove);
    let shown = '';
    let done = 0;
    this.#quotingDepth++;
    for (const { start, end, value, closing, isJsonc } of findJson(text)) {
      const name = NAME_BEFORE.exec(text.slice(Math.max(done, start - 64), start))?.[1];
      const walked = hideTokensInJson(parts.field(name ?? '', value));
      let json = text.slice(start, end) + closing;
      if (isJsonc) json = updateText(json, walked, (...comment) => this.#comment(...comment));
      else if (walked !== value) json = updateText(json, walked);
      shown +=
        plainText(text.slice(done, start)) + remove(json.slice(0, json.length - closing.length));
      done = end;
    }
    this.#quotingDepth--;
    shown += plainText(text.slice(done));
    return (mayHaveCommands ? parts.commands(shown) : shown)
      .split(HOLE)
      .map((part, at) => this.#scrub(part) + (removed[at] ?? ''))
      .join('');
  }

  /** An entry that was commented out is as secret as its neighbours. */
  #comment(text: string, parent: string): string {
    const entry = (_: string, lead: string, name: string, value: string): string =>
      `${lead}${this.#setting(parent, name, value)}"`;
    return this.read(this.secrets.names.holdsSecrets(parent) ? text.replace(ENTRY, entry) : text);
  }

  #setting(table: string, name: string, value: string): string {
    this.#quotingDepth++;
    const shown = digText(this.parts.field(table, { [name]: value }), name);
    this.#quotingDepth--;
    return shown ?? REDACTED;
  }

  #scrub(text: string): string {
    return this.scrubs ? this.secrets.scrubRemembered(text) : text;
  }
}
