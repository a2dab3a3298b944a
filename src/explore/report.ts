import { basename } from 'node:path';
import { fit, type Section } from '../reports/markdown-budget.js';
import { bullets, code, fenced, head, line, plain } from '../reports/markdown-text.js';
import { showValue } from '../verdicts/compare-facts.js';
import { limits } from '../model/limits.js';
import { REDACTED } from '../redaction/names.js';
import { escapeHtml } from '../timeline/page.js';
import type { Baseline } from './baseline.js';
import type { Cell, Explorer } from './explorer.js';
import { describe, faultWords, lastOf, rowOf, type FaultName } from './faults.js';
import type { Finding } from './findings.js';
import { isMisled, isMoot, sentenceOf } from './symptoms.js';

/** An exploration in plain text, for each format to escape in its own way. */
export interface Story {
  headline: string;
  findings: { title: string; sentence: string; cite: string; remarks: string[]; command: string }[];
  grids: { title: string; columns: string[]; rows: string[][] }[];
  lists: { title: string; items: string[] }[];
}

const LEGEND =
  '"same" is the fault-free result, and "failed" is a visible failure: neither is a finding. An empty cell is a fault that cannot happen there, or is the same as another.';

const firstLine = ({ probe }: Cell): string =>
  /L\d+/.exec(probe?.summary.cite.split(':').at(-1) ?? '')?.[0] ?? '';

function cellText(cell: Cell, { baseline, findings }: Explorer): string {
  if (!cell.probe) return 'not tried';
  const { status, text } = cell.probe.sighting.outcome;
  const kinds = cell.symptoms
    .filter((it) => !isMoot(it, baseline))
    .map(({ kind }) => kind.toUpperCase());
  const doubt = findings.unconfirmed.has(cell.chain) ? ', not reproduced' : '';
  const ending =
    status !== 'completed' || baseline.varies.has('text')
      ? status
      : text === baseline.text
        ? 'same'
        : 'changed';
  const result = cell.skipped ? 'skipped' : kinds.length > 0 ? kinds.join(', ') + doubt : ending;
  return `${result} (${firstLine(cell)})`;
}

function gridOf(sort: 'step' | 'event', explorer: Explorer): Story['grids'] {
  const cells = explorer.cells.filter(({ chain }) => lastOf(chain).target.sort === sort);
  const isOf =
    (fault: string) =>
    ({ chain }: Cell): boolean =>
      lastOf(chain).name === fault;
  const faults = (Object.keys(faultWords) as FaultName[]).filter((fault) =>
    cells.some(isOf(fault)),
  );
  const names = new Set([
    ...explorer.baseline.seen.keys(),
    ...cells.map(({ chain }) => rowOf(chain)),
  ]);
  const rows = [...names].flatMap((name) => {
    const own = cells.filter(({ chain }) => rowOf(chain) === name);
    const texts = faults
      .map((fault) => own.find(isOf(fault)))
      .map((cell) => (cell ? cellText(cell, explorer) : ''));
    return own.length > 0 ? [[name, ...texts]] : [];
  });
  const [title, what] =
    sort === 'step' ? ['Steps by faults', 'Step'] : ['Events by faults', 'Event'];
  return rows.length > 0 ? [{ title, columns: [what, ...faults], rows }] : [];
}

function findingOf(
  finding: Finding,
  command: (scenario: string) => string,
): Story['findings'][number] {
  const { symptom, scenario, probe, also, isReproduced } = finding;
  const others = [...new Set(also.map(({ chain }) => describe(chain)))];
  return {
    title: scenario.id,
    sentence: sentenceOf(symptom),
    cite: probe.summary.cite,
    remarks: [
      ...(others.length > 0 ? [`The same was seen when ${others.join('; when ')}.`] : []),
      ...(symptom.kind === 'repeated-write'
        ? ['If it is safe to repeat, label it as background in a profile.']
        : []),
      ...(command(scenario.id).includes(REDACTED)
        ? [`Put the credential back in place of ${REDACTED} to run it.`]
        : []),
      ...(isReproduced ? [] : ['The client never recovered, so this could not be tried again.']),
    ],
    command: command(scenario.id),
  };
}

/** A success that no rule can call wrong, but that its user may. */
function toJudge({ chain, probe, skipped, symptoms }: Cell, baseline: Baseline): string[] {
  if (!probe || skipped || symptoms.length > 0) return [];
  const { outcome, seen } = probe.sighting;
  if (outcome.status !== 'completed') return [];
  const told = (what: string): string[] => [
    `When ${describe(chain)}, ${what} (${probe.summary.cite}).`,
  ];
  if (isMisled(chain))
    return baseline.isHealthy(outcome) ? [] : told(`the result is ${showValue(outcome.text)}`);
  const { target } = lastOf(chain);
  const usual = baseline.seen.get(target.name);
  const isUnwritten =
    target.sort === 'step' &&
    target.isWrite &&
    usual?.isSteady &&
    (seen.get(target.name)?.tally?.writes ?? 0) < (usual.tally?.writes ?? 0);
  return isUnwritten
    ? told('the client reports success, and the upstream never got that write')
    : [];
}

export function countsOf({ cells }: Explorer): { tried: number; skipped: number } {
  const skipped = cells.filter((cell) => cell.skipped).length;
  return { tried: cells.length - skipped, skipped };
}

export function storyOf(explorer: Explorer, command: (scenario: string) => string): Story {
  const { cells, baseline, findings, health } = explorer;
  const { tried, skipped } = countsOf(explorer);
  const { length } = findings.all;
  const usual = baseline.varies.has('text') ? 'varied' : `was ${showValue(baseline.text)}`;
  const verdict = `${length === 0 ? 'No' : length} finding${length === 1 ? '' : 's'}`;
  const method = [
    ...(baseline.text === undefined
      ? []
      : [`With no fault, in ${baseline.runs} runs, the client's result ${usual}.`]),
    `A retry storm is more than ${baseline.stormBound} requests in one attempt.`,
    LEGEND,
  ];
  return {
    headline: `${health.lost ? 'The search stopped early. ' : ''}${tried === 0 ? 'Nothing was tested' : verdict}. Faults tried: ${tried}. Skipped: ${skipped}.`,
    findings: findings.all.map((finding) => findingOf(finding, command)),
    grids: [...gridOf('step', explorer), ...gridOf('event', explorer)],
    lists: [
      {
        title: 'Warnings',
        items: [
          ...baseline.caveats,
          ...findings.unjudged,
          ...(health.lost ? [`The search stopped: ${health.lost}.`] : []),
        ],
      },
      { title: 'For you to judge', items: cells.flatMap((cell) => toJudge(cell, baseline)) },
      {
        title: 'Not tried, or skipped',
        items: cells.flatMap(({ chain, skipped: why }) =>
          why ? `${describe(chain)}: ${why}` : [],
        ),
      },
      { title: 'How to read this', items: method },
    ].filter(({ items }) => items.length > 0),
  };
}

export function storyAsMarkdown(
  { headline, findings, grids, lists }: Story,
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

export function storyAsHtml({ headline, findings, grids, lists }: Story): string {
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
