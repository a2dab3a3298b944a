// The names and captions on the rows of the waterfall.
import { stepNotation } from '../../verdicts/notation.js';
import { digText } from '../../model/json.js';
import { traitsOf } from '../../model/labels.js';
import type { Group, Entry } from './store.js';

export const formatTime = (ms: number): string =>
  ms >= 1000 ? `${(ms / 1000).toFixed(2)} s` : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;

/**
 * A row's name, such as `GET ` + `/items/7` + `?page=2`. When space is short, `rest` is cut first,
 * then the start of `path`, and `head` last.
 */
export interface Name {
  head: string;
  path?: string;
  rest?: string;
}

/** The path of the attached file, if this entry is the note for one. */
export function fileOf({ first }: Entry): string | undefined {
  return first.type === 'note' ? first.file?.path : undefined;
}

export function nameOf(entry: Entry, { vocabulary }: Group): Name {
  const { first, response, rule } = entry;
  const star = rule ? '*' : '';
  if (first.type === 'note') return { head: `${fileOf(entry) ? 'file' : 'note'}: ${first.name}` };
  if (first.type !== 'request') {
    const { kind, event = kind ?? 'message' } = first;
    return { head: event + star, rest: kind && kind !== event ? ` (${kind})` : '' };
  }
  const { label, method, url } = first;
  if (!label) {
    const [path = ''] = url.split('?', 1);
    return { head: `${method}${star}${url && ' '}`, path, rest: url.slice(path.length) };
  }
  const facts = { ...first.facts, ...response?.facts };
  // A call on stdio has no URL, so show its JSON-RPC method.
  const more = [
    !url && method !== label && method,
    digText(facts, traitsOf(vocabulary, label).text ?? ''),
  ];
  return {
    head: stepNotation({ label, injected: !!rule, result: 'ok', facts }, vocabulary),
    rest: more.map((words) => (words ? ` ${words}` : '')).join(''),
  };
}

function endingOf(response: NonNullable<Entry['response']>): string {
  if (response.rpcError) return `error ${response.rpcError.code ?? ''}`.trim();
  if (response.outcome !== 'complete') return response.outcome;
  return `${response.status ?? 'ok'}${response.facts?.unreadable ? ' unreadable' : ''}`;
}

export function captionOf({ first, response, rule, failed }: Entry, group: Group): string {
  const tag = rule ? `${rule}: ` : '';
  if (first.type === 'note') return '';
  if (first.type === 'fault.skipped') return `${first.rule} skipped: ${first.reason}`;
  if (first.type !== 'request') return rule ? `${tag}${first.action ?? ''}` : '';
  if (!response) return `${tag}open${group.end ? '' : `, ${formatTime(group.to - first.t)}`}`;
  const replay = response.origin.endsWith('replay') ? ', replay' : '';
  return `${tag}${failed ? '✕ ' : ''}${endingOf(response)}, ${formatTime(response.durationMs)}${replay}`;
}

export function scenarioText({ start }: Group): string {
  const { message, description } = start?.scenario ?? {};
  return [message && `“${message}”`, description].filter(Boolean).join(' ');
}
