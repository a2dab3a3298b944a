// What a value's own look says. It decides only where a name leaves doubt.

const PLACEHOLDER =
  /^(?:\{[\w:./~ -]+\}|\$?\{\{.*\}\}|\$\{.*\}|\$[A-Z_]+|<[\w -]+>|\*+|x+|\.+|(?:your|not?)[-_ ][a-z_ -]+|password|changeme|placeholder|undefined|null|none|true|false|string|number|boolean|required|optional|postgres)$/;
const GENERATED = /[a-z]\d+[a-z]|\d[a-z]+\d|\d{6}|[a-z]{20}|secret|token|passw/i;

/** Stands where a credential would, and is none. */
export const isPlaceholder = (value: string): boolean => PLACEHOLDER.test(value);

export const isWord = (value: string): boolean => /^[A-Za-z][a-z]{0,11}$/.test(value);

export const isVariableName = (value: string): boolean => /^[A-Z]+(?:_[A-Z]+)+$/.test(value);

/** Unlike a word, a title, a version, a path or a URL, so no harmless text is likely to hold it. */
export function isOpaque(value: string): boolean {
  if (/\s|:\/\/|^[/~.]/.test(value)) return false;
  return GENERATED.test(value) || /[a-z][A-Z]{2}|[A-Za-z]\d{3}|^[A-Z\d_-]{12,}$/.test(value);
}
