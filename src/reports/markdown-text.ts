import { printable, unicodeEscape } from '../model/text.js';

const entities: Record<string, string> = { '<': '&lt;', '>': '&gt;', '&': '&amp;', '@': '&#64;' };

/** Text that stays text in a pull request: no markup, link, formula, mention or new cell. */
export function plain(text: string): string {
  return printable(text.replace(/\s+/g, ' '))
    .replace(/[\\`*[\]|~$#]|(?<![a-z\d])_|_(?![a-z\d])|:(?=\/\/)|(?<=www)\./gi, '\\$&')
    .replace(/[<>&@]/g, (found) => entities[found] ?? found);
}

export function code(text: string | undefined): string {
  if (!text) return '';
  return /[`<|\\\p{Cc}]/u.test(text) ? plain(text) : `\`${printable(text)}\``;
}

export const line = (cells: string[]): string => `| ${cells.join(' | ')} |\n`;
export const head = (cells: string[]): string => line(cells) + line(cells.map(() => '---'));
export const stack = (parts: string[]): string => parts.filter(Boolean).join('<br>');

export const bullets = (items: string[]): string => items.map((item) => `- ${item}\n`).join('');

/** `title` is Markdown that holds no markup, and `body` is any. */
export function folded(title: string, body: string): string {
  return `\n<details><summary>${title.replace(/\\(.)/g, '$1')}</summary>\n\n${body}\n</details>\n`;
}

/** No line can close the fence, or the element around it. */
export function fenced(lines: string[]): string {
  const safe = lines.map((text) =>
    printable(text).replace(/`(?=``)|<(?=[a-z/!])/gi, unicodeEscape),
  );
  return `\`\`\`text\n${safe.join('\n')}\n\`\`\`\n`;
}
