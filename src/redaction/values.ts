// Tests of what a value looks like. They decide only when its name leaves doubt, as in `token: string`.

const PLACEHOLDER =
  /^(?:\{[\w:./~ -]+\}|\$?\{\{.*\}\}|\$\{.*\}|\$[A-Z_]+|\$\d|\$\([a-z].*|<[\w -]+>|\*+|x+|\.+|(?:your|not?)[-_ ][a-z_ -]+|password|changeme|placeholder|undefined|null|none|true|false|string|number|boolean|required|optional|postgres|read|write)$/;
const GENERATED = /[a-z]\d+[a-z]|\d[a-z]+\d|\d{6}|[a-z]{20}|secret|token|passw/i;

/** A stand-in for a credential, such as `${TOKEN}`, `<your key>` or `changeme`. */
export const isPlaceholder = (value: string): boolean => PLACEHOLDER.test(value);

const FETCH_MODE = /^(?:include|omit|same-origin)$/;
const ISSUE = /^(?:[A-Z]{2,10}-|#)?\d{1,6}(?:-[a-z][a-z-]*)?$|^https?:\/\/[^?#@]*$/;
const VERSION = /^(?:[~^]|[<>]=?|==)?\d{1,3}\.\d{1,3}(?:\.[\dx]{1,3})?$|^workspace:|^catalog:/;
const LABEL_OR_ERROR =
  /^(?=.*\b(?:password|token|required|invalid|must|your)\b)(?:\p{Lu}\p{Ll}+|\p{L}+(?:[ ,'’]+\p{L}+)+)[.?!:…]?$/iu;

/** As in `credentials: include`, `ticket: PROJ-12` or a dependency named `jsonwebtoken`. */
export function hasOtherMeaning(name: string, value: unknown, parent = ''): boolean {
  if (typeof value !== 'string' && typeof value !== 'number') return false;
  if (name === 'credentials') return FETCH_MODE.test(String(value));
  if (/^ticket$/i.test(name)) return ISSUE.test(String(value));
  return /dependencies$/i.test(parent) && VERSION.test(String(value));
}

/** As in `{"password": "is required"}` or `{"password": "Password"}`. */
export const isLabelOrError = (value: string): boolean =>
  value.length < 200 && LABEL_OR_ERROR.test(value);

export const isWord = (value: string): boolean => /^[A-Za-z][a-z]{0,11}$/.test(value);

const READABLE_PART = /^(?:\p{Lu}?\p{Ll}{0,12}(?:\p{Lu}\p{Ll}{2,12})*|\p{Lu}{1,12})\d{0,4}$/u;

/** Words and short numbers, such as `solarized-dark`, `en-US` or `SUMMER2025`, which anyone may type. */
export const isReadable = (value: string): boolean =>
  value.split(/[^\p{L}\d]+/u).every((part) => READABLE_PART.test(part));

export const isVariableName = (value: string): boolean => /^[A-Z]+(?:_[A-Z]+)+$/.test(value);

/** Not a word, a title, a version, a path or a URL, so harmless text is unlikely to contain it. */
export function looksGenerated(value: string): boolean {
  if (/\s|:\/\/|^[/~.]/.test(value)) return false;
  return GENERATED.test(value) || /[a-z][A-Z]{2}|[A-Za-z]\d{3}|^[A-Z\d_-]{12,}$/.test(value);
}

/** A word or a small number, as a sentence would have after a colon. */
export function isProse(value: string): boolean {
  const isPlain = /^[a-z]+(?:[A-Z'-][a-z]+)*:?$|^\d{1,3}$/.test(value) || isWord(value);
  return isPlain && !looksGenerated(value);
}

const REFERENCE =
  /^(?:self|this|os|process|config|settings|args|options)(?:\.[A-Za-z_]+)+[[!]?$|^[&@:][a-z_]+(?:\[\w*\]?)?$/;
/** A function call, a property or a generic type. */
const EXPRESSION = /^\$?(?:[\w.]|\?\.|->){1,64}[(<[]|^[a-z]+(?:\??\.[a-z_]+)+$|^[[{(]/i;

/**
 * Code that only refers to a credential, such as `self.token` or `getToken()`. If it is certain that
 * a value follows the name, an expression must start or end with a bracket to count as code.
 */
export function isSourceCode(name: string, value: string, isCertain: boolean): boolean {
  if (REFERENCE.test(value) || (value === name && /[_A-Z]/.test(name))) return true;
  return EXPRESSION.test(value) && (!isCertain || /^[[{(]|\($/.test(value));
}
