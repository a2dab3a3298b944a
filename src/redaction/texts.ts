// Takes a text apart: what has a structure goes back to the walker, and the rest is searched for names.
import { digText, isList, isTooDeep, parseJson } from '../model/json.js';
import { HOLE } from './commands.js';
import { findJson } from './embedded-json.js';
import { maskNamed } from './free-text.js';
import { behindGutters } from './gutters.js';
import { hasMark } from './marks.js';
import { REDACTED } from './names.js';
import { updateText } from '../wire/json-text.js';
import type { Secrets } from './secrets.js';
import { maskSettings } from './settings.js';
import { maskUrls } from './urls.js';

/** How many times JSON is looked for inside a string of JSON. */
const QUOTING = 8;
const NAME_BEFORE = /([\w.-]+)["']? ?[:=] ?$/;
const ENTRY = /("([^"]{1,256})"\s{0,64}:\s{0,64}")((?:\\.|[^"\\]){1,16384})"/g;

export interface TextRules {
  field(name: string, value: unknown): unknown;
  commands(prose: string): string;
}

export class Texts {
  #quoting = 0;

  constructor(
    private readonly secrets: Secrets,
    /** False when it only learns. */
    private readonly scrubs: boolean,
    private readonly rules: TextRules,
  ) {}

  read(text: string, isCommand = false): string {
    const { secrets } = this;
    const isMarked = hasMark(text, secrets.names);
    if (!isMarked && !text.includes('\\')) return this.#scrub(maskUrls(text, secrets));
    if (this.#quoting >= QUOTING) return REDACTED;
    if (!isMarked) return this.#aroundJson(text, isCommand, false);
    const read = (bare: string): string => {
      const masked = maskSettings(bare, secrets, (...setting) => this.#setting(...setting));
      return this.#aroundJson(masked, isCommand, !isCommand);
    };
    const shown = behindGutters(text, read);
    // What looked like a gutter can be the start of a known secret.
    return shown === undefined ? read(text) : this.#scrub(shown);
  }

  /** An environment or headers in one string: JSON, or a pair on each line. */
  readPairs(key: string, text: string): string {
    const json = /^\s*[[{]/.test(text) && this.#quoting < QUOTING ? parseJson(text) : undefined;
    const value = json === undefined || isTooDeep(json) ? text.split('\n') : json;
    this.#quoting++;
    const shown = this.rules.field(key, value);
    this.#quoting--;
    if (shown === value) return text;
    return value !== json && isList(shown) ? shown.join('\n') : JSON.stringify(shown);
  }

  #aroundJson(text: string, isCommand: boolean, mayHaveCommands: boolean): string {
    const { secrets, rules } = this;
    // A command goes on after JSON that is one of its arguments, so the JSON leaves a hole.
    const removed: string[] = [];
    const remove = (piece: string): string => (removed.push(piece), HOLE);
    const flat = (part: string): string =>
      maskNamed(maskUrls(part, secrets), secrets, isCommand).replaceAll(HOLE, remove);
    let shown = '';
    let done = 0;
    this.#quoting++;
    for (const { start, end, value, closing, isLoose } of findJson(text)) {
      const name = NAME_BEFORE.exec(text.slice(Math.max(done, start - 64), start))?.[1];
      const walked = rules.field(name ?? '', value);
      let json = text.slice(start, end) + closing;
      if (isLoose) json = updateText(json, walked, (...comment) => this.#comment(...comment));
      else if (walked !== value) json = updateText(json, walked);
      shown += flat(text.slice(done, start)) + remove(json.slice(0, json.length - closing.length));
      done = end;
    }
    this.#quoting--;
    shown += flat(text.slice(done));
    return (mayHaveCommands ? rules.commands(shown) : shown)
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
    this.#quoting++;
    const shown = digText(this.rules.field(table, { [name]: value }), name);
    this.#quoting--;
    return shown ?? REDACTED;
  }

  #scrub(text: string): string {
    return this.scrubs ? this.secrets.scrub(text) : text;
  }
}
