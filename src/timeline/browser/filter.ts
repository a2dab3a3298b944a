import { isNotPass, TAG, OUTSIDE, resultOf, type Group, type Lane } from './store.js';

/** One word of a filter. It is met by a whole attempt, or else by some of its lanes. */
interface Term {
  group?(group: Group): boolean;
  lane?(lane: Lane): boolean;
}
export type Filter = Term[];

type Field = string | number | undefined;

const has = (text: Field, part: string): boolean =>
  text !== undefined && String(text).toLowerCase().includes(part);
const is = (text: Field, whole: string): boolean => text?.toString().toLowerCase() === whole;

function pathOf({ first }: Lane): string | undefined {
  if (first.type === 'request') return first.url;
  return first.type === 'message' ? first.path : undefined;
}

/** A reply's status, how else it ended, or its JSON-RPC error code. */
function statusesOf({ response, records }: Lane): Field[] {
  const status = response?.status ?? records.find((each) => each.type === 'response.start')?.status;
  return [status, response?.outcome, response?.rpcError?.code];
}

const labelOf = ({ first }: Lane): Field => (first.type === 'note' ? undefined : first.label);

function kindsOf({ first }: Lane): Field[] {
  if (first.type === 'request' || first.type === 'note') return [];
  return [first.kind, first.event, first.eventName];
}

function factsOf({ first, response }: Lane): string[] {
  const facts = { ...('facts' in first && first.facts), ...response?.facts };
  return Object.entries(facts).map(
    ([name, value]) => `${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
}

function wordsOf(lane: Lane): string {
  const { first, response, rule } = lane;
  return (lane.words ??= [
    first.type === 'request' ? first.method : '',
    first.type === 'note' ? `note: ${first.name}` : '',
    rule ? `${rule} ${TAG}` : '',
    response?.rpcError?.message,
    pathOf(lane),
    labelOf(lane),
    ...statusesOf(lane),
    ...kindsOf(lane),
    ...factsOf(lane),
  ]
    .join(' ')
    .toLowerCase());
}

const fields = new Map<string, (lane: Lane, value: string) => boolean>([
  [
    'status',
    (lane, value) =>
      statusesOf(lane).some(
        (status) => is(status, value) || is(`${status}`.replace(/\d\d$/, 'xx'), value),
      ),
  ],
  ['path', (lane, value) => has(pathOf(lane), value)],
  ['label', (lane, value) => is(labelOf(lane), value)],
  ['rule', ({ rule }, value) => has(rule, value)],
  ['kind', (lane, value) => kindsOf(lane).some((kind) => is(kind, value))],
  ['fact', (lane, value) => factsOf(lane).some((fact) => has(fact, value))],
]);

const states = new Map<string, Term>([
  ['is:failed', { lane: ({ failed }) => failed === true }],
  ['is:injected', { lane: ({ rule }) => rule !== undefined }],
  ['is:not-pass', { group: isNotPass }],
]);

function termOf(word: string): Term {
  const [, name = '', value = ''] = /^(\w+):(.*)$/.exec(word) ?? [];
  const field = fields.get(name);
  if (field) return value ? { lane: (lane) => field(lane, value) } : { group: () => true };
  // Anywhere else, a short word would turn up inside random IDs.
  const edge = /^[a-z\d]/.test(word) ? '(?<![a-z\\d])' : '';
  const atWordStart = new RegExp(edge + word.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&'));
  return (
    states.get(word) ?? {
      group(group) {
        const { id, scenario, side } = group.judged;
        return id !== OUTSIDE && has([id, scenario, side, resultOf(group)].join(' '), word);
      },
      lane: (lane) => atWordStart.test(wordsOf(lane)),
    }
  );
}

export function parseFilter(text: string): Filter {
  const words = text.toLowerCase().replace(/\bnot\s+pass\b/g, 'is:not-pass');
  return (words.match(/\S+/g) ?? []).map(termOf);
}

/** What is to be drawn of a group. */
export interface Part {
  group: Group;
  lanes: Lane[];
  events: Lane[];
  isWhole: boolean;
}

function partOf(group: Group, filter: Filter): Part {
  const left = filter.filter((term) => !term.group?.(group));
  const isWhole = left.length === 0;
  const pick = (lanes: Lane[]): Lane[] =>
    isWhole ? lanes : lanes.filter((lane) => left.every((term) => term.lane?.(lane)));
  return { group, lanes: pick(group.lanes), events: pick(group.events), isWhole };
}

/** The groups that match. A scenario's other sides come too, since one side alone shows no change. */
export function applyFilter(groups: Group[], filter: Filter): Part[] {
  const parts = groups.map((group) => partOf(group, filter));
  const matches = ({ isWhole, lanes, events }: Part): boolean =>
    isWhole || lanes.length + events.length > 0;
  const byScenario = new Map<string, { sides: Set<Field>; isWhole: boolean }>();
  for (const { group, isWhole } of parts.filter(matches)) {
    const { scenario, side } = group.judged;
    if (scenario === undefined) continue;
    const found = byScenario.get(scenario) ?? { sides: new Set(), isWhole };
    found.sides.add(side);
    byScenario.set(scenario, found);
  }
  return parts.flatMap((part) => {
    if (matches(part)) return part;
    const { scenario = '', side } = part.group.judged;
    const found = byScenario.get(scenario);
    if (!found || found.sides.has(side)) return [];
    return found.isWhole ? partOf(part.group, []) : part;
  });
}
