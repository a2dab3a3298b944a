export const style = `
:root { color-scheme: light dark; --page: #fff; --panel: #f5f6f8; --text: #1b2028; --soft: #565f6c;
  --rule: #dcdfe5; --bar: #2f6fcb; --injected: #9a4200; --hatch: #ffd9a8; --pass: #15692f; --fail: #b3201c;
  --picked: #e2ecfc; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151a; --panel: #1b2028; --text: #e4e8ee; --soft: #a0a9b6; --rule: #2f3641; --bar: #6aa5f8;
    --injected: #ffb35c; --hatch: #4a2c05; --pass: #63d286; --fail: #ff8b85; --picked: #213553; }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0; height: 100vh; display: flex; flex-direction: column; background: var(--page);
  color: var(--text); font: 13px/1.4 system-ui, sans-serif; }
header { display: flex; flex-wrap: wrap; gap: 6px 16px; align-items: center; padding: 8px 12px;
  border-bottom: 1px solid var(--rule); }
h1 { margin: 0; font-size: 16px; }
h2 { margin: 14px 0 4px; font-size: 13px; overflow-wrap: anywhere; }
#status { flex: 1; margin: 0; color: var(--soft); }
input, button { font: inherit; }
#filter { width: 220px; }
:focus-visible { outline: 2px solid var(--bar); outline-offset: -2px; }
main { flex: 1; display: flex; min-height: 0; }
#grid { flex: 1; min-width: 0; overflow: auto; }
#canvas { position: relative; min-width: 560px; }
aside { width: min(360px, 32vw); padding: 0 12px 12px; overflow: auto; background: var(--panel);
  border-left: 1px solid var(--rule); overflow-wrap: anywhere; }
@media (max-width: 800px) { main { flex-direction: column; } aside { width: auto; height: 35vh; } }
pre { margin: 0; white-space: pre-wrap; font: 12px/1.35 ui-monospace, monospace; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 2px 10px; margin: 0; }
dt { color: var(--soft); }
dd { margin: 0; }
ul { margin: 0; padding-left: 18px; }
.row { position: absolute; left: 0; right: 0; height: 24px; display: flex; }
.cell { flex: 1; min-width: 0; display: flex; gap: 8px; align-items: center; padding: 0 12px;
  white-space: nowrap; overflow: hidden; cursor: pointer; }
.cell + .cell { border-left: 1px solid var(--rule); }
.cell[aria-selected='true'] { background: var(--picked); box-shadow: inset 3px 0 var(--bar); }
.title { background: var(--panel); border-top: 1px solid var(--rule); }
.name { flex: 0 0 min(240px, 42%); min-width: 0; display: flex; gap: 6px; align-items: center; }
.tag { flex: none; padding: 0 4px; border: 1px solid; border-radius: 3px; font: 700 10px/16px system-ui, sans-serif; }
.what, .note { overflow: hidden; text-overflow: ellipsis; }
.name, .code { font: 12px ui-monospace, monospace; }
.note, .line { color: var(--soft); }
.line { flex: none; margin-left: auto; min-width: 44px; text-align: right; font-size: 12px; }
.track { position: relative; flex: 1; height: 100%; border-left: 1px solid var(--rule); overflow: hidden; }
.bar { position: absolute; top: 6px; height: 12px; min-width: 3px; border-radius: 2px; background: var(--bar); }
.open .bar { opacity: 0.55; }
.quiet .bar { background: var(--soft); }
.quiet .name { color: var(--soft); }
.caption { position: absolute; top: 3px; padding: 0 5px; font-size: 12px; color: var(--soft); }
.caption.over { top: 4px; line-height: 16px; background: var(--page); }
.injected .name, .injected .caption { color: var(--injected); font-weight: 700; }
.injected .bar { top: 3px; height: 18px; min-width: 10px; border: 2px solid var(--injected);
  background: repeating-linear-gradient(135deg, var(--injected) 0 2px, var(--hatch) 2px 6px); }
.verdict { flex: none; padding: 0 6px; border: 1px solid; border-radius: 3px; font-size: 11px; font-weight: 700; }
.PASS { color: var(--pass); }
.FAIL { color: var(--fail); }
`;
