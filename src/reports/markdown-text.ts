import { printable, unicodeEscape } from '../model/text.js';

const entities: Record<string, string> = { '<': '&lt;', '>': '&gt;', '&': '&amp;', '@': '&#64;' };

/**
 * Escapes text so that GitHub cannot read it as markup, a link, a formula, a mention or a cell
 * border.
 */
export function plain(text: string): string {
  return printable(text.replace(/\s+/g, ' '))
    .replace(/[\\`*[\]|~$#]|(?<![a-z\d])_|_(?![a-z\d])|:(?=\/\/)|(?<=www)\./gi, '\\$&')
    .replace(/[<>&@]/g, (found) => entities[found] ?? found);
}

/** Inline code. Text that could break out of the backticks or the cell is escaped as plain text. */
export function code(text: string | undefined): string {
  if (!text) return '';
  return /[`<|\\\p{Cc}]/u.test(text) ? plain(text) : `\`${printable(text)}\``;
}

/** One row of a table. */
export const line = (cells: string[]): string => `| ${cells.join(' | ')} |\n`;
/** The header of a table. */
export const head = (cells: string[]): string => line(cells) + line(cells.map(() => '---'));
/** Several lines in one table cell. */
export const stack = (parts: string[]): string => parts.filter(Boolean).join('<br>');

export const bullets = (items: string[]): string => items.map((item) => `- ${item}\n`).join('');

/** A collapsed section. `title` must come from `plain`, and `body` may be any Markdown. */
export function folded(title: string, body: string): string {
  return `\n<details><summary>${title.replace(/\\(.)/g, '$1')}</summary>\n\n${body}\n</details>\n`;
}

/** A code block, escaped so that no line can close the fence or a `<details>` around it. */
export function fenced(lines: string[]): string {
  const safe = lines.map((text) =>
    printable(text).replace(/`(?=``)|<(?=[a-z/!])/gi, unicodeEscape),
  );
  return `\`\`\`text\n${safe.join('\n')}\n\`\`\`\n`;
}
