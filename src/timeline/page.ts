import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { style } from './style.js';

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (found) => `&#${found.charCodeAt(0)};`);
}

/** Bundled at build time, so that a report is one file. */
function script(): string {
  return readFileSync(new URL('browser.js', import.meta.url), 'utf8');
}

const hashOf = (text: string): string =>
  `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** `overview` is HTML; the rest is text. */
export function pageStart({
  title,
  status,
  overview,
}: {
  title: string;
  status: string;
  overview: string;
}): string {
  const policy = `default-src 'none'; script-src ${hashOf(script())}; style-src ${hashOf(style)}; connect-src 'self'; img-src data:`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>${escapeHtml(title)}</title>
<style>${style}</style>
</head>
<body>
<header>
  <h1>${escapeHtml(title)}</h1>
  <p id="status" role="status">${escapeHtml(status)}</p>
  <form id="unlock" hidden><label>Control token <input id="token" type="password" autocomplete="off"></label> <button>Open</button></form>
  <label>Filter <input id="filter" type="search" placeholder="attempt, scenario or verdict"></label>
</header>
<main>
  <div id="grid" role="grid" tabindex="0" aria-label="Timeline. Arrow keys move, and Enter opens a row."><div id="canvas" role="rowgroup"></div></div>
  <aside tabindex="0" aria-label="Details">
    <section id="detail" aria-live="polite"><h2>Record</h2><p>Click a row, or use the arrow keys, to see its lines. A hatched bar marked * is HARNESS / injected.</p></section>
    <section id="overview">${overview}</section>
  </aside>
</main>
`;
}

export function pageEnd(): string {
  return `<script type="module">${script()}</script>\n</body>\n</html>\n`;
}

export function livePage(): string {
  return pageStart({ title: 'faultline timeline', status: 'Connecting', overview: '' }) + pageEnd();
}
