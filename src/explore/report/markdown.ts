import { basename } from 'node:path';
import { limits } from '../../model/limits.js';
import { fit, type Section } from '../../reports/markdown-budget.js';
import { bullets, code, fenced, head, line, plain } from '../../reports/markdown-text.js';
import type { ReportModel } from './model.js';

/** If the report is too long, the sections with the highest rank are shortened first. */
export function renderMarkdown(
  { headline, findings, grids, lists }: ReportModel,
  captures: Section,
  capture: string,
): string {
  const lead = `# faultline explore\n\n**${plain(headline)}** Lines are those of ${code(basename(capture))}.\n`;
  const sections: Section[] = [
    {
      what: 'findings',
      rank: 0,
      items: findings.map(
        ({ title, sentence, cite, remarks, command }) =>
          `\n### ${plain(title)}\n\n${plain([sentence, ...remarks].join(' '))} See ${code(cite)}.\n\n${fenced([command])}`,
      ),
      wrap: (body) => `\n## Findings\n${body}`,
    },
    ...grids.map(({ title, columns, rows }): Section => ({
      what: 'rows',
      rank: 3,
      items: rows.map((row) => line(row.map(plain))),
      wrap: (body) => `\n## ${title}\n\n${head(columns)}${body}`,
    })),
    ...lists.map(({ title, items }): Section => ({
      what: `items of "${title}"`,
      rank: title.startsWith('Not tried') ? 4 : 2,
      items: items.map((item) => bullets([plain(item)])),
      wrap: (body) => `\n## ${title}\n\n${body}`,
    })),
    captures,
  ];
  return lead + fit(sections, limits.markdownCharacters - lead.length);
}
