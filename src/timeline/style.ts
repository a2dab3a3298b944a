// The page's style sheet. It is a string so that page.ts can inline it and hash it.
import { summaryStyle } from './summary-style.js';

export const style = `
:root { color-scheme: light dark; --page: #fff; --panel: #f5f6f8; --text: #1b2028; --soft: #565f6c;
  --rule: #dcdfe5; --bar: #2f6fcb; --injected: #9a4200; --hatch: #ffd9a8; --pass: #15692f; --fail: #b3201c;
  --selected: #e2ecfc; --failed: #fdeceb; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151a; --panel: #1b2028; --text: #e4e8ee; --soft: #a0a9b6; --rule: #2f3641; --bar: #6aa5f8;
    --injected: #ffb35c; --hatch: #4a2c05; --pass: #63d286; --fail: #ff8b85; --selected: #213553; --failed: #381b1b; }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0; height: 100dvh; display: flex; flex-direction: column; background: var(--page);
  color: var(--text); font: 13px/1.4 system-ui, sans-serif; }
header { display: flex; flex-wrap: wrap; gap: 6px 16px; align-items: center; padding: 8px 12px;
  border-bottom: 1px solid var(--rule); }
h1 { margin: 0; font-size: 16px; }
h2 { margin: 12px 0 4px; font-size: 13px; }
a { color: var(--bar); }
input, button, select { font: inherit; min-width: 0; }
button { min-height: 24px; }
:focus-visible { outline: 2px solid var(--bar); outline-offset: -2px; }
#status { flex: 1 1 300px; margin: 0; color: var(--soft); overflow-wrap: anywhere; }
#status.down { color: var(--fail); font-weight: 700; }
#filters { display: flex; flex-wrap: wrap; gap: 6px 12px; align-items: center; }
#filters label { display: flex; gap: 4px; align-items: center; white-space: nowrap; }
#filters .wide { flex: 1 1 auto; }
#filters [type='checkbox'] { margin: 0; }
#filter { flex: 1; width: 260px; }
.count { color: var(--soft); font-variant-numeric: tabular-nums; }
#failed-count.some, #not-pass-count.some { color: var(--fail); font-weight: 700; }
#notice { display: flex; gap: 12px; align-items: center; justify-content: space-between; margin: 0;
  padding: 6px 12px; background: var(--selected); overflow-wrap: anywhere; }
#notice button { flex: none; }
main { flex: 1; display: flex; min-height: 0; }
#grid, #empty { flex: 1; min-width: 0; min-height: 0; overflow: auto; overflow-anchor: none; }
#grid { scrollbar-gutter: stable; }
#grid[aria-activedescendant]:focus-visible { outline: 0; }
#grid:focus-visible [aria-selected='true'] { outline: 2px solid var(--bar); outline-offset: -2px; }
#empty { padding: 12px 24px; font-size: 14px; overflow-wrap: anywhere; }
#empty h2 { font-size: 16px; }
#canvas { position: relative; }

aside { width: min(360px, 32vw); display: flex; flex-direction: column; background: var(--panel);
  border-left: 1px solid var(--rule); overflow-wrap: anywhere; }
#contents { display: flex; flex-wrap: wrap; gap: 0 12px; padding: 2px 12px; border-bottom: 1px solid var(--rule); }
#contents:empty { display: none; }
#contents button, .tools button { padding: 0; border: 0; background: none; color: var(--bar);
  text-decoration: underline; cursor: pointer; }
#overview, #detail { min-height: 0; padding: 0 12px 12px; overflow: auto; }
#overview { position: relative; flex: 2 1 0; }
#detail { flex: 3 1 0; border-top: 1px solid var(--rule); }
#detail.idle { flex: none; padding-bottom: 0; }
#detail p { margin: 6px 0; }
.tools { display: flex; justify-content: space-between; align-items: center; }
.wide { overflow-x: auto; }
.wide td, .wide th { padding: 2px 8px; border: 1px solid var(--rule); text-align: left; white-space: nowrap; }
pre { margin: 0; white-space: pre-wrap; font: 12px/1.35 ui-monospace, monospace; }
dl, aside form { display: grid; grid-template-columns: fit-content(40%) minmax(0, 1fr); gap: 2px 10px; margin: 0; }
aside form { grid-template-columns: 72px minmax(0, 1fr); gap: 4px 10px; margin-top: 4px; align-items: center; }
aside form button { grid-column: 2; justify-self: start; }
.hint { grid-column: 2; margin: 0; color: var(--soft); font-size: 12px; }
.hint:empty { display: none; }
dt, aside label { color: var(--soft); }
dd { margin: 0; }
h3 { margin: 8px 0 2px; font-size: 13px; }
.failure { display: block; }
.failure dt { margin-top: 4px; }
ul { margin: 0; padding-left: 18px; }
.actions { padding: 0; }
.actions li { display: flex; gap: 8px; align-items: center; justify-content: space-between; min-height: 28px; }
.actions button { flex: none; width: 76px; }
.actions .over, .actions [aria-disabled='true'] { opacity: 0.55; }
@media (max-width: 800px) {
  main { flex-direction: column; }
  #filters { flex: 1; }
  aside { width: auto; height: 30dvh; border-left: 0; border-top: 2px solid var(--rule); }
  aside:not(:has(> .idle)) { height: 44dvh; }
  #detail.idle { display: none; }
}

.row { position: absolute; left: 0; right: 0; height: var(--row); display: flex; contain: strict; }
.cell { flex: 1; min-width: 0; display: flex; gap: 8px; align-items: center; padding: 0 12px;
  white-space: nowrap; overflow: hidden; cursor: pointer; }
.cell + .cell { box-shadow: inset 1px 0 var(--rule); }
.title { background: var(--panel); border-top: 1px solid var(--rule); }
.failed:where(:not(.injected)) { background: var(--failed); }
.cell[aria-selected='true'] { background: var(--selected); box-shadow: inset 3px 0 var(--bar); }
.name { flex: 0 0 clamp(200px, 40%, 420px); min-width: 0; display: flex; gap: 6px; align-items: center; }
.tag { flex: none; padding: 0 4px; border: 1px solid; border-radius: 3px; font: 700 10px/14px system-ui, sans-serif; }
.what { display: flex; min-width: 0; white-space: pre; }
.what > *, .note, .cell strong { overflow: hidden; text-overflow: ellipsis; }
.head, .cell strong { flex: none; max-width: 100%; }
.cell strong { max-width: 60%; }
.path { direction: rtl; }
.rest { flex: 1 1 0; }
.what:has(.rest) { flex: 1; }
.name, .code { font: 12px ui-monospace, monospace; }
.note, .line { color: var(--soft); }
.line { flex: none; margin-left: auto; min-width: 44px; text-align: right; font-size: 12px; }
.track { position: relative; flex: 1; height: 24px; border-left: 1px solid var(--rule); overflow: hidden; }
.bar { position: absolute; top: calc(50% - 6px); height: 12px; min-width: 3px; border-radius: 2px; background: var(--bar); }
.open .bar { opacity: 0.55; }
.quiet .bar { background: var(--soft); }
.quiet .name { color: var(--soft); }
.caption { position: absolute; top: calc(50% - 7px); padding: 0 5px; font-size: 12px; line-height: 14px;
  color: var(--soft); overflow: hidden; text-overflow: ellipsis; }
.caption.over { background: var(--page); }
.failed .name, .failed .caption, .failures { color: var(--fail); font-weight: 700; }
.failed .bar { background: var(--fail); }
.injected .name, .injected .caption { color: var(--injected); font-weight: 700; }
.injected .bar { top: calc(50% - 9px); height: 18px; min-width: 10px; border: 2px solid var(--injected);
  background: repeating-linear-gradient(135deg, var(--injected) 0 2px, var(--hatch) 2px 6px); }
.verdict { flex: none; padding: 0 6px; border: 1px solid; border-radius: 3px; font-size: 11px; font-weight: 700; }
.PASS { color: var(--pass); }
.FAIL { color: var(--fail); }
.INSUFFICIENT, .WITHHELD { border-style: dashed; }
.change .tag { color: var(--bar); }
.reason .tag { color: var(--soft); }
.sentence { flex: 1 1 0; min-width: 0; overflow: hidden; text-overflow: ellipsis; }

.tall .cell:not(.title, .axis, :empty) { border-top: 1px dotted var(--rule); }
.tall .cell { flex-wrap: wrap; gap: 0 8px; align-content: center; }
.tall .name { flex: 1 1 0; }
.tall .track { order: 1; flex: 0 0 100%; height: 18px; }
.tall .cell > .note { order: 1; flex: 0 0 100%; }
.tall .sentence { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2;
  white-space: normal; overflow-wrap: anywhere; font-size: 12px; line-height: 16px; }
.tall .axis { align-content: end; }
${summaryStyle}`;
