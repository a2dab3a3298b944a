import { escapeHtml } from '../../timeline/page.js';
import type { ReportModel } from './model.js';

/** The part of the page that goes above the capture's timeline. */
export function renderHtml({ headline, findings, grids, lists }: ReportModel): string {
  const tag =
    (name: string) =>
    (text: string): string =>
      `<${name}>${escapeHtml(text)}</${name}>`;
  const row = (texts: string[], cell: string): string =>
    `<tr>${texts.map(tag(cell)).join('')}</tr>`;
  return [
    tag('h2')(headline),
    ...findings.map(
      ({ title, sentence, cite, remarks, command }) =>
        tag('h2')(title) +
        tag('p')(`${[sentence, ...remarks].join(' ')} See ${cite}.`) +
        tag('pre')(command),
    ),
    ...grids.map(
      ({ title, columns, rows }) =>
        `${tag('h2')(title)}<div class="wide"><table>${row(columns, 'th')}${rows.map((it) => row(it, 'td')).join('')}</table></div>`,
    ),
    ...lists.map(
      ({ title, items }) => `${tag('h2')(title)}<ul>${items.map(tag('li')).join('')}</ul>`,
    ),
  ].join('\n');
}
