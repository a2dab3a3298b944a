import { stepNotation } from '../../evidence/notation.js';
import { digText } from '../../model/json.js';
import { traitsOf } from '../../model/labels.js';
import { element } from './dom.js';
import type { Cell } from './rows.js';
import type { Group, Lane } from './store.js';

const MOST_TICKS = 300;
const MOST_RECORDS = 50;

const time = (ms: number): string =>
  ms >= 1000 ? `${(ms / 1000).toFixed(2)} s` : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
const percent = (fraction: number): string => `${Math.max(0, Math.min(1, fraction)) * 100}%`;

function nameOf({ first, response, rule }: Lane, { vocabulary }: Group): string {
  const star = rule ? '*' : '';
  if (first.type === 'note') return `note: ${first.name}`;
  if (first.type === 'message') return `${first.event ?? first.kind ?? 'message'}${star}`;
  if (!first.label) return `${first.method}${star} ${first.url}`;
  const { label } = first;
  const facts = { ...first.facts, ...response?.facts };
  const notation = stepNotation({ label, injected: !!rule, result: 'ok', facts }, vocabulary);
  return `${notation} ${digText(facts, traitsOf(vocabulary, label).text ?? '') ?? ''}`.trim();
}

function captionOf({ first, response, rule }: Lane): string {
  const tag = rule ? `${rule}:` : '';
  if (first.type === 'message') return rule ? `${tag} ${first.action ?? ''}` : '';
  if (first.type === 'note') return '';
  if (!response) return `${tag} open`;
  const ending = response.outcome === 'complete' ? response.status : response.outcome;
  return `${tag} ${ending}, ${time(response.durationMs)}${response.origin.endsWith('replay') ? ', replay' : ''}`;
}

function bar(from: number, to: number): HTMLElement {
  const made = element('span', 'bar');
  made.style.left = `min(${percent(from)}, 100% - 10px)`;
  made.style.width = percent(to - from);
  return made;
}

function laneParts(lane: Lane, group: Group, span: number): HTMLElement[] {
  const { first, response } = lane;
  const from = (first.t - group.from) / span;
  const to = ((first.type === 'request' ? (response?.t ?? group.to) : first.t) - group.from) / span;
  const caption = element('span', 'caption', captionOf(lane));
  // The caption takes the roomier side of its bar, or sits on a bar that leaves no room.
  if (Math.max(from, 1 - to) < 0.45)
    [caption.style.left, caption.className] = [`calc(${percent(from)} + 14px)`, 'caption over'];
  else if (from > 1 - to) caption.style.right = `max(${percent(1 - from)}, 10px)`;
  else caption.style.left = `max(${percent(to)}, ${percent(from)} + 10px)`;
  const track = element('span', 'track', bar(from, to), caption);
  const tag = lane.rule ? [element('span', 'tag', 'HARNESS / injected')] : [];
  return [
    element('span', 'name', element('span', 'what', nameOf(lane, group).slice(0, 200)), ...tag),
    track,
    element('span', 'line', `L${first.seq}`),
  ];
}

function eventParts({ events, showsEvents, from }: Group, span: number): HTMLElement[] {
  const stride = Math.ceil(events.length / MOST_TICKS);
  const ticks = events
    .filter((_, at) => at % stride === 0)
    .map(({ first }) => (first.t - from) / span);
  const track = element('span', 'track', ...ticks.map((at) => bar(at, at)));
  return [
    element('span', 'name', `${showsEvents ? '▾' : '▸'} ${events.length} events`),
    track,
    element('span', 'line'),
  ];
}

function axisParts(span: number): HTMLElement[] {
  const [start, end] = [element('span', 'caption', '0'), element('span', 'caption', time(span))];
  end.style.right = '0';
  return [element('span', 'name'), element('span', 'track', start, end), element('span', 'line')];
}

function attemptParts({
  judged: { id, verdict, notation, side },
  start,
  end,
}: Group): HTMLElement[] {
  const result = verdict?.result ?? (start && !end ? 'OPEN' : '');
  const badge = element('span', `verdict ${result}`, result, verdict?.replay ? ' (replay)' : '');
  const name = side && !id.includes(side) ? `${id} (${side})` : id;
  return [
    ...(result ? [badge] : []),
    element('strong', '', name),
    element('span', 'note code', notation ?? ''),
  ];
}

export function drawCell(cell: Cell | undefined): HTMLElement {
  if (!cell) return element('div', 'cell');
  switch (cell.kind) {
    case 'title':
      return element(
        'div',
        'cell title',
        element('strong', '', cell.title),
        element('span', 'note', cell.message),
      );
    case 'attempt':
      return element(
        'div',
        `cell ${cell.group.judged.scenario ? '' : 'title'}`,
        ...attemptParts(cell.group),
      );
    case 'axis':
      return element('div', 'cell', ...axisParts(cell.span));
    case 'events':
      return element('div', 'cell quiet', ...eventParts(cell.group, cell.span));
    default: {
      const { first, rule, response } = cell.lane;
      const isStep =
        first.type === 'request' && !traitsOf(cell.group.vocabulary, first.label).background;
      const look = `${rule ? 'injected' : isStep ? '' : 'quiet'} ${first.type === 'request' && !response ? 'open' : ''}`;
      return element('div', `cell ${look}`, ...laneParts(cell.lane, cell.group, cell.span));
    }
  }
}

/** The records behind a cell, each under its citation. */
export function drawDetail(cell: Exclude<Cell, { kind: 'title' }>): HTMLElement[] {
  const { file, judged, start, end } = cell.group;
  const records =
    cell.kind === 'lane'
      ? cell.lane.records
      : [start, end].filter((record) => record !== undefined);
  const remarks =
    cell.kind === 'lane'
      ? []
      : [judged.cite ?? '', ...(judged.remarks ?? judged.verdict?.reasons ?? [])];
  return [
    ...remarks.filter(Boolean).map((remark) => element('p', '', remark)),
    ...records
      .slice(0, MOST_RECORDS)
      .flatMap((record) => [
        element('h2', '', `${file}:L${record.seq} ${record.type}`),
        element('pre', '', JSON.stringify(record, null, 2)),
      ]),
  ];
}
