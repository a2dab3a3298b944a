// The style of a report's summary, which explore/report/html.ts writes.
export const summaryStyle = `
#views { display: flex; gap: 4px; }
#views a { padding: 4px 12px; border-radius: 6px; text-decoration: none; }
#views [aria-current] { background: var(--selected); color: var(--text); font-weight: 700; }
header:has(#views) #status { flex-basis: 180px; color: var(--text); }
#summary { display: block; min-height: 0; overflow: auto; padding: 4px max(12px, 50% - 620px) 24px; font-size: 14px;
  overflow-wrap: anywhere; outline: 0; }
#summary h2 { margin: 12px 0 8px; font-size: 15px; }
#summary h3 { display: flex; gap: 10px; margin: 0 0 10px; font-size: 15px; line-height: 24px; }
#summary article { margin: 16px 0; padding: 14px 16px; border: 1px solid var(--rule); border-radius: 8px; scroll-margin: 12px; }
#summary article > h2 { margin-top: 0; }
#summary article:target { border-color: var(--bar); }
#summary dl { grid-template-columns: 170px minmax(0, 1fr); gap: 8px 12px; }
#summary pre { padding: 8px 10px; border-radius: 6px; background: var(--panel); }
#summary pre + button { margin: 4px 0; padding: 2px 10px; border: 1px solid var(--rule); border-radius: 6px;
  background: none; color: var(--bar); cursor: pointer; }
#summary summary { cursor: pointer; color: var(--bar); }
#summary li details:not([open]) { display: inline-block; margin-left: 10px; }
#summary li + li { margin-top: 4px; }
.warnings { margin-top: 12px; padding: 1px 12px 10px; border-left: 4px solid var(--injected); background: var(--panel); }
.first-view { display: flex; flex-wrap: wrap; gap: 0 32px; }
.first-view > :first-child { flex: 1 1 300px; }
.first-view > :last-child { flex: 1 1 760px; min-width: 0; }
.finding-link { display: flex; gap: 10px; margin-bottom: 8px; padding: 8px 10px; border: 1px solid var(--rule);
  border-radius: 8px; color: inherit; text-decoration: none; }
.finding-link:hover { background: var(--panel); }

.mark { display: inline-block; flex: none; width: 24px; height: 24px; border-radius: 4px; background: var(--panel);
  color: var(--soft); font: 600 12px/24px system-ui, sans-serif; text-align: center; text-decoration: none; white-space: nowrap; }
.mark.finding { background: var(--fail); color: var(--page); }
.mark.to-judge, .mark.unconfirmed { background: var(--hatch); color: var(--injected); }
.mark.same, .mark.failed { background: color-mix(in srgb, var(--pass) 13%, var(--page)); color: var(--pass); }
a.mark { display: block; width: auto; }
a.mark:hover, a.mark:focus { outline: 2px solid var(--bar); outline-offset: 0; }
#summary .legend { display: flex; flex-wrap: wrap; gap: 4px 14px; padding: 0; list-style: none; color: var(--soft); font-size: 12px; }
#summary .legend li { margin: 0; }
.legend .mark { width: 18px; height: 18px; line-height: 18px; }
.trials { margin: 10px 0; border-collapse: collapse; }
.trials th { padding: 3px 10px 3px 0; font: 12px/1.3 ui-monospace, monospace; text-align: left; }
.trials thead { position: sticky; top: -4px; background: var(--page); }
.trials thead th { padding: 4px 0; vertical-align: bottom; text-align: center; font: 12px/1.2 system-ui, sans-serif; }
.trials thead span { display: inline-block; writing-mode: vertical-rl; rotate: 180deg; white-space: nowrap; }
.trials thead .corner { width: 270px; text-align: left; font-weight: 700; }
.trials tbody tr { border-top: 1px solid var(--rule); }
.trials td { width: 28px; min-width: 28px; padding: 2px; }

#summary .trial { position: fixed; z-index: 1; bottom: 0; left: 12px; width: min(460px, 100% - 24px); max-height: 55dvh;
  margin: 12px 0; overflow: auto; background: var(--page); box-shadow: 0 4px 24px #0005; }
.trial:not(:target) { display: none; }
#summary .trial dl { display: block; }
.trial p { margin: 6px 0; }
.trial dt { margin-top: 8px; }
.trial h3 { padding-right: 44px; }
.links { display: grid; gap: 4px; }
.close { position: absolute; top: 16px; right: 16px; }

@media (max-width: 800px) {
  #summary article { padding: 12px; }
  #summary dl { display: block; }
  #summary dt { margin-top: 8px; }
  /* Each finding is given in full further down, so its link is cut short to leave room for the grid. */
  .finding-link { margin-bottom: 4px; padding: 4px 8px; align-items: center; font-size: 13px; }
  .finding-link > :last-child { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; overflow: hidden; }
  .first-view p { margin: 6px 0; }
  /* A row's name goes above its cells, which leaves them the whole width. */
  .trials, .trials thead, .trials tbody { display: block; }
  .trials tr { display: flex; flex-wrap: wrap; }
  .trials tr > * { flex: 1 1 1px; min-width: 0; max-width: 32px; }
  .trials td { min-width: 0; padding: 1px 1px 3px; }
  .trials tr > :first-child { flex: 0 0 100%; max-width: none; }
  .trials thead th:not(.corner) { display: flex; align-items: end; justify-content: center; }
}
`;
