// The values under a name in text that no decoder could read: in brackets, or in an indented block.
import type { Edit } from '../wire/text-edits.js';
import { matchAt } from './search.js';
import { learnSuspect } from './learning.js';
import type { Mark } from './marks.js';
import { REDACTED } from './names.js';
import type { Secrets } from './secrets.js';
import { isVariableName } from './values.js';

const INLINE = /\{[^{}]{1,4096}\}|\[[^[\]]{1,4096}\]/y;
const INLINE_VALUE = /([:=[,]\s*["'])([^"'\n]+)(?=["']\s*[,}\]])/g;
const OPENING = /(?:[|>][+-]?)?\r?\n/y;
const LINE_VALUE = /^( +(?! )(?:- )?(?:[\w.-]+(?:: +|=))?|- (?:[\w.-]+(?:: +|=))?)(\S.*)$/gm;

/** Undefined unless the name is the first word of its line. */
export function indentOf(text: string, { start }: Mark): number | undefined {
  return /(?:^|\n)([ \t-]*)$/.exec(text.slice(Math.max(0, start - 80), start))?.[1]?.length;
}

/** Undefined if no block begins at `at`. */
export function maskBlock(
  text: string,
  mark: Mark,
  at: number,
  secrets: Secrets,
): Edit | undefined {
  const blank = (whole: string, lead: string, value: string): string => {
    const isCount = /^\d+$/.test(value) && /tokens/i.test(mark.name);
    // A list of secrets often only names them.
    const isName = /^[a-z]+(?:_[a-z]+)+$/.test(value) && secrets.names.matters(value);
    if (isCount || isName || /\b(?:name|type): *["']?$/.test(lead) || isVariableName(value))
      return whole;
    learnSuspect(value.replace(/^["']|["']$/g, ''), secrets);
    return lead + REDACTED;
  };
  const inline = matchAt(INLINE, text, at);
  if (inline) return [at, at + inline.length, inline.replace(INLINE_VALUE, blank)];

  const opening = matchAt(OPENING, text, at);
  const indent = indentOf(text, mark);
  if (!opening || indent === undefined || !/^[a-z]/.test(mark.name)) return undefined;
  const lines = String.raw`(?:(?: {${indent + 1}}| {${indent}}- ).*\r?\n?){1,999}`;
  const from = at + opening.length;
  const block = matchAt(new RegExp(lines, 'y'), text, from);
  if (!block) return undefined;
  const shown = block.replace(LINE_VALUE, (whole, lead: string, value: string) =>
    /^(?:- )?[\w.-]+:$/.test(value) ? whole : blank(whole, lead, value),
  );
  return [from, from + block.length, shown];
}
