// The limits on a YAML or JSON document: its depth, its number of values and its aliases.
import { CST, Lexer } from 'yaml';
import { limits } from '../model/limits.js';

export const TOO_DEEP = `nested deeper than the limit of ${limits.jsonDepth} levels`;
export const TOO_MANY_ALIASES = `YAML aliases exceed the limit of ${limits.yamlAliases}`;
const TOO_MANY_VALUES = `holds more than the limit of ${limits.documentValues} values`;

/** A long text counts as several values, so that aliases cannot multiply it without bound. */
const CHARACTERS_PER_VALUE = 32;

/** These tokens are the lexer's own markers, and stand for no text. */
const MARKERS: string[] = [CST.DOCUMENT, CST.FLOW_END, CST.SCALAR];

/** Tokens that can follow a comma or an opening bracket without starting an item. */
const NOT_AN_ITEM = ['space', 'newline', 'comment', 'comma', 'flow-seq-end', 'flow-map-end'];

/** Counts a YAML text's values, levels and aliases from its tokens alone. */
class TokenCounts {
  #values = 1;
  #aliases = 0;
  #brackets: string[] = [];
  /** Block collections that start on this line, as in `- - - x`. */
  #openOnLine = 0;
  #awaitsItem = false;

  get limitPassed(): string | undefined {
    if (this.#brackets.length + this.#openOnLine > limits.jsonDepth) return TOO_DEEP;
    if (this.#values > limits.documentValues) return TOO_MANY_VALUES;
    return this.#aliases > limits.yamlAliases ? TOO_MANY_ALIASES : undefined;
  }

  add(type: string): void {
    if (this.#awaitsItem && !NOT_AN_ITEM.includes(type)) {
      this.#values++;
      this.#awaitsItem = false;
    }
    switch (type) {
      case 'flow-seq-start':
      case 'flow-map-start':
        this.#brackets.push(type);
        this.#awaitsItem = true;
        break;
      case 'comma':
        this.#awaitsItem = true;
        break;
      case 'flow-seq-end':
      case 'flow-map-end':
        this.#brackets.pop();
        this.#awaitsItem = false;
        break;
      case 'seq-item-ind':
        this.#openOnLine++;
        this.#values++;
        break;
      case 'map-value-ind':
        // Between braces, the pair was already counted as an item.
        if (this.#brackets.at(-1) !== 'flow-map-start') this.#values++;
        break;
      case 'alias':
        this.#aliases++;
        break;
      case 'newline':
        this.#openOnLine = 0;
        break;
      default:
    }
  }
}

/**
 * Finds where YAML text passes a limit, without building the document. That would take seconds and
 * hundreds of megabytes, while all traffic waits. Tokens do not show what aliases expand to, or how
 * deep indentation goes, so `limitPassedBy` checks the parsed value too.
 */
export function limitPassedInText(text: string): { offset: number; cause: string } | undefined {
  const counts = new TokenCounts();
  let offset = 0;
  /** The lexer sends a marker before a scalar, whose own text could look like any other token. */
  let isScalarText = false;
  for (const token of new Lexer().lex(text)) {
    const type: string = isScalarText ? 'text' : (CST.tokenType(token) ?? 'text');
    counts.add(type);
    const cause = counts.limitPassed;
    if (cause) return { offset, cause };
    if (isScalarText || !MARKERS.includes(token)) offset += token.length;
    isScalarText = type === 'scalar';
  }
  return undefined;
}

/** Which limit a parsed value passes, if any. What an alias stands for counts at each use. */
export function limitPassedBy(document: unknown): string | undefined {
  let values = 0;
  const check = (value: unknown, depth: number): string | undefined => {
    values += typeof value === 'string' ? Math.ceil(value.length / CHARACTERS_PER_VALUE) || 1 : 1;
    if (values > limits.documentValues) return TOO_MANY_VALUES;
    if (typeof value !== 'object' || value === null) return undefined;
    if (depth >= limits.jsonDepth) return TOO_DEEP;
    for (const child of Object.values(value)) {
      const cause = check(child, depth + 1);
      if (cause) return cause;
    }
    return undefined;
  };
  return check(document, 0);
}
