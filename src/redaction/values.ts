// What a value's own look says. It decides only where a name leaves doubt.

const PLACEHOLDER =
  /^(?:\{[\w:./~ -]+\}|\$?\{\{.*\}\}|\$\{.*\}|\$[A-Z_]+|\$\d|\$\([a-z].*|<[\w -]+>|\*+|x+|\.+|(?:your|not?)[-_ ][a-z_ -]+|password|changeme|placeholder|undefined|null|none|true|false|string|number|boolean|required|optional|postgres|read|write)$/;
const GENERATED = /[a-z]\d+[a-z]|\d[a-z]+\d|\d{6}|[a-z]{20}|secret|token|passw/i;

/** Stands where a credential would, and is none. */
export const isPlaceholder = (value: string): boolean => PLACEHOLDER.test(value);

const FETCH_MODE = /^(?:include|omit|same-origin)$/;
const ISSUE = /^(?:[A-Z]{2,10}-|#)?\d{1,6}(?:-[a-z][a-z-]*)?$|^https?:\/\/[^?#@]*$/;
const VERSION = /^(?:[~^]|[<>]=?|==)?\d{1,3}\.\d{1,3}(?:\.[\dx]{1,3})?$|^workspace:|^catalog:/;
const ABOUT_CREDENTIALS =
  /^(?=.*\b(?:password|token|required|invalid|must|your)\b)(?:\p{Lu}\p{Ll}+|\p{L}+(?:[ ,'’]+\p{L}+)+)[.?!:…]?$/iu;

/** The other thing that a credential's name can mean: a mode of `fetch`, an issue, or a package. */
export function isNamesake(name: string, value: unknown, parent = ''): boolean {
  if (typeof value !== 'string' && typeof value !== 'number') return false;
  if (name === 'credentials') return FETCH_MODE.test(String(value));
  if (/^ticket$/i.test(name)) return ISSUE.test(String(value));
  return /dependencies$/i.test(parent) && VERSION.test(String(value));
}

/** A label or an error that sits under a credential's name. */
export const isAboutCredentials = (value: string): boolean =>
  value.length < 200 && ABOUT_CREDENTIALS.test(value);

export const isWord = (value: string): boolean => /^[A-Za-z][a-z]{0,11}$/.test(value);

const READABLE_PART = /^(?:\p{Lu}?\p{Ll}{0,12}(?:\p{Lu}\p{Ll}{2,12})*|\p{Lu}{1,12})\d{0,4}$/u;

/** Words and short numbers, such as `solarized-dark`, `en-US` or `SUMMER2025`, which anyone may type. */
export const isReadable = (value: string): boolean =>
  value.split(/[^\p{L}\d]+/u).every((part) => READABLE_PART.test(part));

export const isVariableName = (value: string): boolean => /^[A-Z]+(?:_[A-Z]+)+$/.test(value);

/** Unlike a word, a title, a version, a path or a URL, so no harmless text is likely to hold it. */
export function isOpaque(value: string): boolean {
  if (/\s|:\/\/|^[/~.]/.test(value)) return false;
  return GENERATED.test(value) || /[a-z][A-Z]{2}|[A-Za-z]\d{3}|^[A-Z\d_-]{12,}$/.test(value);
}

/** A word or a small number, as a sentence would have after a colon. */
export function isProse(value: string): boolean {
  const isPlain = /^[a-z]+(?:[A-Z'-][a-z]+)*:?$|^\d{1,3}$/.test(value) || isWord(value);
  return isPlain && !isOpaque(value);
}

const REFERENCE =
  /^(?:self|this|os|process|config|settings|args|options)(?:\.[A-Za-z_]+)+[[!]?$|^[&@:][a-z_]+(?:\[\w*\]?)?$/;
/** A call, a member or a type. */
const EXPRESSION = /^\$?(?:[\w.]|\?\.|->){1,64}[(<[]|^[a-z]+(?:\??\.[a-z_]+)+$|^[[{(]/i;

/** Code that passes a credential on. Where a value `isSure` to stand, only a bracket at an end shows it. */
export function isSourceCode(name: string, value: string, isSure: boolean): boolean {
  if (REFERENCE.test(value) || (value === name && /[_A-Z]/.test(name))) return true;
  return EXPRESSION.test(value) && (!isSure || /^[[{(]|\($/.test(value));
}
