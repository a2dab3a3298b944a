// Builds the DOM element for each kind of cell.
import { traitsOfLine } from '../../model/labels.js';
import { element } from './dom.js';
import type { FilteredGroup } from './filter.js';
import type { Cell } from './rows.js';
import { resultOf, INJECTED_TAG, type Group, type Entry } from './store.js';
import { captionOf, nameOf, scenarioText, formatTime } from './row-text.js';

const MAX_TICKS = 300;
const MAX_NAME_LENGTH = 300;
const MAX_TOOLTIP_LENGTH = 2000;

const percent = (fraction: number): string => `${Math.max(0, Math.min(1, fraction)) * 100}%`;

/**
 * The length of a shared time axis, in milliseconds. A live axis doubles when it is full. If it
 * grew smoothly with an open request, that request's bar would seem to stand still.
 */
function axisLength(peers: Group[]): number {
  const span = peers.reduce((longest, { from, to }) => Math.max(longest, to - from), 1);
  const isGrowing = peers.some(({ run, open, end }) => run && open > 0 && !end);
  return isGrowing ? 1000 * 2 ** Math.max(0, Math.ceil(Math.log2(span / 1000))) : span;
}

function cellOf(
  classes: string,
  tooltip: (string | false | undefined)[],
  parts: HTMLElement[],
): HTMLElement {
  const made = element('div', `cell ${classes}`, ...parts);
  const title = tooltip.filter(Boolean).join('\n').slice(0, MAX_TOOLTIP_LENGTH);
  if (title) made.title = title;
  return made;
}

function bar(from: number, to: number): HTMLElement {
  const made = element('span', 'bar');
  made.style.left = `min(${percent(from)}, 100% - 10px)`;
  made.style.width = percent(to - from);
  return made;
}

/** Places a caption on the side of its bar that has more room, or on top of a very long bar. */
function caption(text: string, from: number, to: number): HTMLElement {
  const isOver = Math.max(from, 1 - to) < Math.min(0.6, to - from);
  const made = element('span', isOver ? 'caption over' : 'caption', text);
  const place = (edge: 'left' | 'right', offset: string): void => {
    made.style[edge] = offset;
    made.style.maxWidth = `calc(100% - ${offset})`;
  };
  if (isOver) place('left', `calc(${percent(from)} + 10px)`);
  else if (from > 1 - to) place('right', `max(${percent(1 - from)}, 10px)`);
  else place('left', `max(${percent(to)}, ${percent(from)} + 10px)`);
  return made;
}

function entryCell(entry: Entry, group: Group, span: number): HTMLElement {
  const { first, response, rule, failed } = entry;
  const isRequest = first.type === 'request';
  const from = (first.t - group.from) / span;
  const to = ((isRequest ? (response?.t ?? group.to) : first.t) - group.from) / span;
  const { head, path = '', rest = '' } = nameOf(entry, group);
  const what = element('span', 'what', element('span', 'head', head.slice(0, MAX_NAME_LENGTH)));
  if (path) what.append(element('span', 'path', element('bdo', '', path.slice(-MAX_NAME_LENGTH))));
  what.querySelector('bdo')?.setAttribute('dir', 'ltr');
  if (rest) what.append(element('span', 'rest', rest.slice(0, MAX_NAME_LENGTH)));
  const isStep = isRequest && !traitsOfLine(group.vocabulary, first).background;
  const classes = [
    rule ? 'injected' : !isStep && !failed && 'quiet',
    failed && 'failed',
    isRequest && !response && 'open',
  ];
  const ending = captionOf(entry, group);
  const target = isRequest && first.label && `${first.method} ${first.url}`;
  return cellOf(
    classes.filter(Boolean).join(' '),
    [head + path + rest, target, rule && INJECTED_TAG, ending],
    [
      element('span', 'name', what, ...(rule ? [element('span', 'tag', INJECTED_TAG)] : [])),
      element('span', 'track', bar(from, to), caption(ending, from, to)),
      element('span', 'line', `L${first.seq}`),
    ],
  );
}

function eventsCell(events: Entry[], isOpen: boolean, from: number, span: number): HTMLElement {
  const track = element('span', 'track');
  for (let at = 0; at < events.length; at += Math.ceil(events.length / MAX_TICKS)) {
    const place = ((events[at]?.first.t ?? from) - from) / span;
    track.append(bar(place, place));
  }
  const name = `${isOpen ? '▾' : '▸'} ${events.length} event${events.length === 1 ? '' : 's'}`;
  const made = cellOf('quiet', [], [element('span', 'name', name), track, element('span', 'line')]);
  made.ariaExpanded = String(isOpen);
  return made;
}

function axisCell(span: number): HTMLElement {
  const end = element('span', 'caption', formatTime(span));
  end.style.right = '0';
  const track = element('span', 'track', element('span', 'caption', '0'), end);
  return cellOf('axis', [], [element('span', 'name'), track, element('span', 'line')]);
}

function attemptCell({ group, entries, events, isWhole }: FilteredGroup): HTMLElement {
  const { id, verdict, notation, side, scenario, withheld, remarks, description } = group.judged;
  const result = resultOf(group);
  const name = side && !id.includes(side) ? `${id} (${side})` : id;
  const all = group.entries.length + group.events.length;
  const summary = withheld ? remarks?.at(-1) : (description ?? notation);
  const note = isWhole ? summary : `${entries.length + events.length} of ${all} match`;
  const badge = element('span', `verdict ${result}`, result, verdict?.replay ? ' (replay)' : '');
  return cellOf(
    scenario && !group.run ? '' : 'title',
    [name, summary, ...(verdict?.reasons ?? [])],
    [
      ...(result ? [badge] : []),
      element('strong', '', name),
      ...(group.failed > 0 ? [element('span', 'failures', `✕ ${group.failed}`)] : []),
      element('span', 'note code', note ?? ''),
      element('span', 'line', group.start ? `L${group.start.seq}` : ''),
    ],
  );
}

export function drawCell(cell: Cell | undefined): HTMLElement {
  if (!cell) return element('div', 'cell');
  const { group, peers } = cell;
  switch (cell.kind) {
    case 'attempt':
      return attemptCell(cell.part);
    case 'axis':
      return axisCell(axisLength(peers));
    case 'events':
      return eventsCell(cell.events, cell.isOpen, group.from, axisLength(peers));
    case 'entry':
      return entryCell(cell.entry, group, axisLength(peers));
    case 'change':
    case 'reason': {
      const label = cell.kind === 'change' ? 'Changed' : 'Reason';
      return cellOf(
        cell.kind,
        [cell.text],
        [element('span', 'tag', label), element('span', 'sentence', cell.text)],
      );
    }
    default: {
      const [title = '', text] = [group.judged.scenario, scenarioText(group)];
      return cellOf(
        'title',
        [title, text],
        [element('strong', '', title), element('span', 'note', text)],
      );
    }
  }
}
