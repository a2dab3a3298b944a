// The HTML report opens on this summary, and has the timeline of the captures as a second view.
// Every step between them is a link: from a cell to its trial, to its finding, to its lines.
import { activityDetails, detailsAsHtml } from '../../reports/details.js';
import { htmlReport } from '../../reports/html.js';
import { escapeHtml } from '../../timeline/page.js';
import { gridHtml, legendHtml, markHtml } from './html-grid.js';
import {
  findingDetails,
  TO_JUDGE_EXPLANATION,
  type OtherFault,
  type ReportedFinding,
  type SearchReport,
} from './model.js';
import type { ReportedTrial } from './trials.js';

const list = (items: string[]): string =>
  `<ul>${items.map((it) => `<li>${it}</li>`).join('')}</ul>`;

function citeLink(cite: string | undefined): string {
  return cite
    ? `<a href="#at=${escapeHtml(encodeURIComponent(cite))}">${escapeHtml(cite)}</a>`
    : '';
}

function findingLink({ number, kind, severity, description }: ReportedFinding): string {
  const title = `<strong>${escapeHtml(kind)}</strong> <span class="note">${severity} severity</span>`;
  return `<a class="finding-link" href="#finding-${number}">${markHtml('finding', number)}<span>${title}<br>${escapeHtml(description)}</span></a>`;
}

function otherFaultHtml({ when, cite, command }: OtherFault): string {
  const text = `${escapeHtml(when)} ${citeLink(cite)}`;
  if (!command) return text;
  return `${text}<details><summary>Its command</summary><pre class="command">${escapeHtml(command)}</pre></details>`;
}

function findingHtml(finding: ReportedFinding): string {
  const { number, kind, severity, description, meaning, cite, otherFaults } = finding;
  const others = `<dt>The same was seen when</dt><dd>${list(otherFaults.map(otherFaultHtml))}</dd>`;
  return `<article id="finding-${number}" tabindex="-1">
<h3>${markHtml('finding', number)}<span>${escapeHtml(description)}</span></h3>
<dl><dt>Kind</dt><dd>${escapeHtml(`${kind}, ${severity} severity. ${meaning}`)}</dd>
<dt>Evidence</dt><dd>${citeLink(cite)}</dd>
${detailsAsHtml(findingDetails(finding))}${otherFaults.length > 0 ? others : ''}</dl>
</article>`;
}

/** A panel that shows only while the address points at it. */
function trialHtml(trial: ReportedTrial, number: number): string {
  const { place, fault, result, sentence, findings, cite, client } = trial;
  const links = [
    ...findings.map((it) => `<a href="#finding-${it}">Finding ${it}, with its fix and command</a>`),
    cite ? `<span>This trial's lines: ${citeLink(cite)}</span>` : '',
    `<a class="close" href="#mark-${number}">Close</a>`,
  ];
  return `<article class="trial" id="trial-${number}" tabindex="-1">
<h3>${markHtml(result, findings[0])}<span>${escapeHtml(`${place}: ${fault}`)}</span></h3>
<p>${escapeHtml(sentence)}</p><p class="links">${links.join('')}</p>
<dl>${detailsAsHtml(activityDetails(client))}</dl>
</article>`;
}

function summaryHtml({ warnings, findings, trials, grids, notes }: SearchReport): string {
  const numbers = new Map(trials.map((trial, index) => [trial, index + 1]));
  const numberOf = (trial: ReportedTrial): number => numbers.get(trial) ?? 0;
  const withResult = (wanted: ReportedTrial['result']): string[] =>
    trials
      .filter(({ result }) => result === wanted)
      .map(({ sentence, cite }) => `${escapeHtml(sentence)} ${citeLink(cite)}`);
  const [toJudge, skipped] = [withResult('to judge'), withResult('skipped')];
  return [
    warnings.length > 0 &&
      `<div class="warnings"><h2>Warnings</h2>${list(warnings.map(escapeHtml))}</div>`,
    '<div class="first-view"><section><h2>Findings, worst first</h2>',
    findings.map(findingLink).join('\n') || '<p>None. The grid shows what was tried.</p>',
    toJudge.length > 0 && `<p><a href="#to-judge">For you to judge: ${toJudge.length}</a></p>`,
    '</section><section><h2>What was tried</h2>',
    legendHtml(trials),
    ...grids.map((grid) => gridHtml(grid, numberOf)),
    '<p class="note">Choose a cell to see its trial. An empty cell is a fault that cannot happen there, or is the same as another.</p>',
    '</section></div>',
    ...findings.map(findingHtml),
    toJudge.length > 0 &&
      `<article id="to-judge" tabindex="-1"><h2>For you to judge</h2><p>${TO_JUDGE_EXPLANATION}</p>${list(toJudge)}</article>`,
    skipped.length > 0 &&
      `<details><summary>Not tried, or skipped: ${skipped.length}</summary>${list(skipped)}</details>`,
    `<p class="note">${escapeHtml(notes.join(' '))}</p>`,
    ...trials.map((trial) => trialHtml(trial, numberOf(trial))),
  ]
    .filter(Boolean)
    .join('\n');
}

export function htmlSearchReport(report: SearchReport): AsyncGenerator<string> {
  return htmlReport(report.evidence, {
    title: 'faultline explore',
    headline: report.headline,
    summary: summaryHtml(report),
    descriptions: new Map(
      report.trials.flatMap(({ cite, sentence }) => (cite ? [[cite, sentence]] : [])),
    ),
  });
}
