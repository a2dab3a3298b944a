/**
 * The timeline is one web page that draws a capture as a waterfall. This file writes its HTML.
 *
 * The page has two uses. The control port serves `livePage()`, whose script polls the control API
 * for new records. An HTML report (reports/html.ts) puts its records between `pageStart()` and
 * `pageEnd()`, in the format of embedded.ts, so that it works offline. The script is the same in
 * both, and starts at browser/main.ts.
 *
 * Script and style are inline, and the Content-Security-Policy allows only their hashes. Text from
 * a capture therefore cannot run as code.
 */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { style } from './style.js';

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (found) => `&#${found.charCodeAt(0)};`);
}

/** The code in browser/, which the build bundles into one script. */
function script(): string {
  return readFileSync(new URL('browser.js', import.meta.url), 'utf8');
}

const hashOf = (text: string): string =>
  `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

const toggle = (id: string, name: string): string =>
  `<label><input id="${id}" type="checkbox"> ${name} <span id="${id}-count" class="count"></span></label>`;

const VIEWS = `<nav id="views" aria-label="Views"><a id="to-summary" href="#summary">Findings</a><a id="to-timeline" href="#timeline">Timeline</a></nav>`;

/** `overview` and `summary` are HTML; the rest is text. With a summary, the page opens on that. */
export function pageStart({
  title,
  status,
  overview,
  summary,
}: {
  title: string;
  status: string;
  overview: string;
  summary?: string;
}): string {
  const policy = `default-src 'none'; script-src ${hashOf(script())}; style-src ${hashOf(style)}; connect-src 'self'; img-src data:`;
  const hidden = summary ? ' hidden' : '';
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
  <h1>${escapeHtml(title)}</h1>${summary ? VIEWS : ''}
  <p id="status" role="status">${escapeHtml(status)}</p>
  <form id="unlock" hidden><label>Control token <input id="token" type="password" autocomplete="off"></label> <button>Open</button></form>
  <search id="filters"${hidden}>
    <label class="wide">Filter <input id="filter" type="search" placeholder="text, status:5xx, path:, label:, rule:"></label>
    ${toggle('failed', 'Failures')}${toggle('injected', 'Injected')}${toggle('not-pass', 'Not PASS')}
  </search>
</header>
<p id="notice" hidden><span id="notice-text" role="alert"></span> <button id="dismiss">Dismiss</button></p>
${summary ? `<main id="summary" tabindex="-1">${summary}</main>\n` : ''}<main id="timeline"${hidden}>
  <div id="grid" role="grid" tabindex="0" aria-label="Timeline. Arrow keys move, and Enter opens a row."><div id="canvas" role="rowgroup"></div></div>
  <div id="empty" tabindex="-1" hidden></div>
  <aside aria-label="Details">
    <nav id="contents" aria-label="Overview"></nav>
    <section id="overview" tabindex="0" aria-label="Overview">${overview}</section>
    <section id="detail" tabindex="0" aria-label="Record" aria-live="polite"></section>
  </aside>
</main>
`;
}

export function pageEnd(): string {
  return `<script type="module">${script()}</script>\n</body>\n</html>\n`;
}

/**
 * The live page's controls. Holds come first, so that no growing list can move a Release button.
 */
const CONTROLS = `<div id="controls" hidden>
<h2>Open holds</h2><ul id="holds" class="actions"></ul>
<h2>Armed rules</h2><ul id="armed" class="actions"></ul>
<form id="arm">
  <label for="arm-rule">Rule</label><select id="arm-rule" aria-describedby="arm-hint" required></select>
  <p id="arm-hint" class="hint"></p>
  <label for="arm-scope">Applies to</label><select id="arm-scope"></select>
  <button>Arm</button>
</form>
<h2>Open attempts</h2><ul id="attempts" class="actions"></ul>
<form id="begin">
  <label for="begin-scenario">Scenario</label><select id="begin-scenario" aria-describedby="begin-hint"></select>
  <p id="begin-hint" class="hint"></p>
  <label for="begin-side">Side</label><select id="begin-side"></select>
  <label for="begin-directory">Directory</label><input id="begin-directory" placeholder="any">
  <button>Open attempt</button>
</form>
</div>`;

export function livePage(): string {
  return (
    pageStart({ title: 'faultline timeline', status: 'Connecting', overview: CONTROLS }) + pageEnd()
  );
}
