// The names and captions on the rows of the waterfall.
import { eventText, stepNotation } from '../../verdicts/notation.js';
import { digText } from '../../model/json.js';
import { traitsOfLine, withUpstream } from '../../model/labels.js';
import { NO_VERDICT, resultOf, type Group, type Entry } from './store.js';

const MAX_REASONS = 3;
const CLEAN_UP = 'driver clean-up';

const isCleanUp = (record: Entry['first']): boolean =>
  'cleanUp' in record && record.cleanUp === true;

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

/** The names of the facts that the scenario checks on steps with this label, on any side. */
function checkedFacts({ start }: Group, label: string): Set<string> {
  const sides = Object.values(start?.scenario?.expect ?? {});
  const steps = sides.flatMap((side) => {
    if (Array.isArray(side)) return side;
    return typeof side === 'object' ? (side?.steps ?? []) : [];
  });
  return new Set(
    steps.flatMap((step) => (step.label === label ? Object.keys(step.facts ?? {}) : [])),
  );
}

export function nameOf(entry: Entry, group: Group): Name {
  const { vocabulary } = group;
  const { first, response, rule } = entry;
  const star = rule ? '*' : '';
  if (first.type === 'note') return { head: `${fileOf(entry) ? 'file' : 'note'}: ${first.name}` };
  const { upstream } = first;
  const named = (name: string): string => withUpstream(vocabulary, upstream, name);
  if (first.type !== 'request') {
    const { kind, event = kind ?? 'message' } = first;
    if (first.type === 'message' && first.contains)
      return { head: named(first.contains.map(eventText).join(', ')) + star };
    return { head: named(event) + star, rest: kind && kind !== event ? ` (${kind})` : '' };
  }
  const { label, method, url } = first;
  // A label that is only the method and the folded path says less than the URL does.
  if (!label || label.startsWith(`${method} /`)) {
    const [path = ''] = url.split('?', 1);
    return { head: `${named(method)}${star}${url && ' '}`, path, rest: url.slice(path.length) };
  }
  const facts = { ...first.facts, ...response?.facts };
  const { text = '', list } = traitsOfLine(vocabulary, first);
  const checked = [...checkedFacts(group, label)].filter(
    (name) => name in facts && name !== text && name !== list,
  );
  // A call on stdio has no URL, so show its JSON-RPC method.
  const more = [
    !url && method !== label && method,
    ...checked.map((name) => `${name}=${JSON.stringify(facts[name])}`),
    digText(facts, text),
  ];
  return {
    head: stepNotation({ label, upstream, injected: !!rule, result: 'ok', facts }, vocabulary),
    rest: more.map((words) => (words ? ` ${words}` : '')).join(''),
  };
}

function endingOf(response: NonNullable<Entry['response']>): string {
  if (response.rpcError) return `error ${response.rpcError.code ?? ''}`.trim();
  if (response.outcome !== 'complete') return response.outcome;
  return `${response.status ?? 'ok'}${response.facts?.unreadable ? ' unreadable' : ''}`;
}

/** What the client reported to its user, such as `completed: Paid`. */
function outcomeText(data: unknown): string {
  return [digText(data, 'status'), digText(data, 'text')].filter(Boolean).join(': ');
}

export function captionOf({ first, response, rule, failed }: Entry, group: Group): string {
  const cleanUp = isCleanUp(first) ? CLEAN_UP : '';
  const tag = rule ? `${rule}: ` : cleanUp && `${cleanUp}: `;
  if (first.type === 'note') return first.name === 'outcome' ? outcomeText(first.data) : '';
  if (first.type === 'fault.skipped') return `${first.rule} skipped: ${first.reason}`;
  if (first.type !== 'request') return rule ? `${tag}${first.action ?? ''}` : cleanUp;
  if (!response) return `${tag}open${group.end ? '' : `, ${formatTime(group.to - first.t)}`}`;
  const replay = response.origin.endsWith('replay') ? ', replay' : '';
  return `${tag}${failed ? '✕ ' : ''}${endingOf(response)}, ${formatTime(response.durationMs)}${replay}`;
}

export function scenarioText({ start }: Group): string {
  const { message, description } = start?.scenario ?? {};
  return [message && `“${message}”`, description].filter(Boolean).join(' ');
}

/** Why an attempt did not pass, or why it has no verdict. */
export function verdictReasons(group: Group): string[] {
  const result = resultOf(group);
  if (result === NO_VERDICT)
    return ['This attempt has no scenario, so there was nothing to judge.'];
  const reasons = result === 'PASS' ? [] : (group.judged.verdict?.reasons ?? []);
  return [...new Set(reasons)].slice(0, MAX_REASONS);
}
