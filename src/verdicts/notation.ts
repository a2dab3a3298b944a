import { isList } from '../model/json.js';
import { isReplyFact, traitsOfLine, withUpstream } from '../model/labels.js';
import type { ContainedEvent } from '../model/records.js';
import type { Step } from '../model/summary.js';
import type { Vocabulary } from '../model/vocabulary.js';

const MOST_SHOWN = 6;
const MAX_DETAIL_LENGTH = 60;

function showList(list: unknown[], notable: ReadonlySet<string>): string {
  const ids = list.map(String);
  if (ids.length <= MOST_SHOWN) return ids.join(',');
  const named = ids.filter((id) => notable.has(id));
  const shown = (named.length > 0 ? named : ids).slice(0, MOST_SHOWN);
  return `${shown.join(',')},+${ids.length - shown.length}`;
}

/**
 * Writes one step in the short notation: `list=[a,b]` for a list in the reply, `send(a)` for a list
 * in the request, `*` for a fault, and `:error` for a result other than ok. A long list is cut down
 * to its `notable` IDs. With several upstreams, the step's own comes first, as in `shop:send`.
 */
export function stepNotation(
  {
    label,
    upstream,
    injected,
    result,
    facts,
  }: Pick<Step, 'label' | 'upstream' | 'injected' | 'result' | 'facts'>,
  vocabulary: Vocabulary,
  notable: ReadonlySet<string> = new Set(),
): string {
  const traits = traitsOfLine(vocabulary, { label, upstream });
  const { list, suffix, text } = traits;
  const items = list && facts[list];
  const shown = isList(items) ? showList(items, notable) : undefined;
  let detail = '';
  if (list && isReplyFact(traits, list)) detail = shown === undefined ? '' : `=[${shown}]`;
  else if (list && text) detail = `(${shown === undefined ? '?' : shown || '-'})`;
  const after = suffix && facts[suffix];
  if (after && typeof after === 'string') detail += `+${after}`;
  // A name such as `GET /users/*` would look as if it had the mark of a fault.
  const name = withUpstream(vocabulary, upstream, label.endsWith('*') ? `(${label})` : label);
  return `${name}${injected ? '*' : ''}${detail}${result === 'ok' ? '' : `:${result}`}`;
}

/** One event of a batch with the start of its facts, as in `thread.session-set (running)`. */
export function eventText({ event, facts = {} }: ContainedEvent): string {
  const [details = ''] = Object.values(facts).map(String).join(', ').split('\n', 1);
  return details ? `${event} (${details.slice(0, MAX_DETAIL_LENGTH)})` : event;
}

export function wordsIn(text: string): string[] {
  return text.match(/[A-Za-z_][\w-]*(?:[.:/][\w-]+)*/g) ?? [];
}
