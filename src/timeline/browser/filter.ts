import { isNotPass, INJECTED_TAG, OUTSIDE, resultOf, type Group, type Entry } from './store.js';

/** One word of a filter. It can match a whole attempt, or single entries within one. */
interface Term {
  group?(group: Group): boolean;
  entry?(entry: Entry, group: Group): boolean;
}
export type Filter = Term[];

type Field = string | number | undefined;

const contains = (text: Field, part: string): boolean =>
  text !== undefined && String(text).toLowerCase().includes(part);
const equals = (text: Field, whole: string): boolean => text?.toString().toLowerCase() === whole;

function pathOf({ first }: Entry): string | undefined {
  if (first.type === 'request') return first.url;
  return first.type === 'message' ? first.path : undefined;
}

/** A reply's status, how else it ended, or its JSON-RPC error code. */
function statusesOf({ response, records }: Entry): Field[] {
  const status = response?.status ?? records.find((each) => each.type === 'response.start')?.status;
  return [status, response?.outcome, response?.rpcError?.code];
}

const labelOf = ({ first }: Entry): Field => (first.type === 'note' ? undefined : first.label);

const upstreamOf = ({ first }: Entry): Field =>
  first.type === 'note' ? undefined : first.upstream;

function kindsOf({ first }: Entry): Field[] {
  if (first.type === 'request' || first.type === 'note') return [];
  return [first.kind, first.event, first.eventName];
}

function factsOf({ first, response }: Entry): string[] {
  const facts = { ...('facts' in first && first.facts), ...response?.facts };
  return Object.entries(facts).map(
    ([name, value]) => `${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
}

function wordsOf(entry: Entry): string {
  const { first, response, rule } = entry;
  return (entry.words ??= [
    first.type === 'request' ? first.method : '',
    first.type === 'note' ? `note: ${first.name}` : '',
    rule ? `${rule} ${INJECTED_TAG}` : '',
    response?.rpcError?.message,
    pathOf(entry),
    upstreamOf(entry),
    labelOf(entry),
    ...statusesOf(entry),
    ...kindsOf(entry),
    ...factsOf(entry),
  ]
    .join(' ')
    .toLowerCase());
}

const fields = new Map<string, (entry: Entry, value: string) => boolean>([
  [
    'status',
    (entry, value) =>
      statusesOf(entry).some(
        (status) => equals(status, value) || equals(`${status}`.replace(/\d\d$/, 'xx'), value),
      ),
  ],
  ['path', (entry, value) => contains(pathOf(entry), value)],
  ['upstream', (entry, value) => equals(upstreamOf(entry), value)],
  ['label', (entry, value) => equals(labelOf(entry), value)],
  ['rule', ({ rule }, value) => contains(rule, value)],
  ['kind', (entry, value) => kindsOf(entry).some((kind) => equals(kind, value))],
  ['fact', (entry, value) => factsOf(entry).some((fact) => contains(fact, value))],
]);

const stateTerms = new Map<string, Term>([
  ['is:failed', { entry: ({ failed }) => failed === true }],
  ['is:injected', { entry: ({ rule }) => rule !== undefined }],
  ['is:not-pass', { group: isNotPass }],
]);

/** A citation such as `L40` or `client.ndjson:L40-L52` finds the row that holds its first line. */
function citationTerm(word: string): Term | undefined {
  const [, file, digits] = /^(?:(.+\.ndjson):)?l(\d+)(?:-l\d+)?$/.exec(word) ?? [];
  if (digits === undefined) return undefined;
  const isCited = (group: Group, record?: { seq: number }): boolean =>
    record?.seq === Number(digits) && (file === undefined || equals(group.file, file));
  return {
    group: (group) => isCited(group, group.start) || isCited(group, group.end),
    entry: ({ records }, group) => records.some((record) => isCited(group, record)),
  };
}

function termOf(word: string): Term {
  const [, name = '', value = ''] = /^(\w+):(.*)$/.exec(word) ?? [];
  const field = fields.get(name);
  if (field) return value ? { entry: (entry) => field(entry, value) } : { group: () => true };
  // Match only at the start of a word, or a short word would be found inside random IDs.
  const boundary = /^[a-z\d]/.test(word) ? '(?<![a-z\\d])' : '';
  const atWordStart = new RegExp(boundary + word.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&'));
  return (
    stateTerms.get(word) ??
    citationTerm(word) ?? {
      group(group) {
        const { id, scenario, side } = group.judged;
        return id !== OUTSIDE && contains([id, scenario, side, resultOf(group)].join(' '), word);
      },
      entry: (entry) => atWordStart.test(wordsOf(entry)),
    }
  );
}

export function parseFilter(text: string): Filter {
  const words = text.toLowerCase().replace(/\bnot\s+pass\b/g, 'is:not-pass');
  // Quotes keep the words of a label together, as in `label:"GET /users/*"`.
  const terms = words.match(/\w+:"[^"]*"|\S+/g) ?? [];
  return terms.map((term) => termOf(term.replace(/^(\w+:)"(.*)"$/, '$1$2')));
}

/** The entries of a group that pass the filter. `isWhole` means that the attempt itself matched. */
export interface FilteredGroup {
  group: Group;
  entries: Entry[];
  events: Entry[];
  isWhole: boolean;
}

function filterGroup(group: Group, filter: Filter): FilteredGroup {
  const remaining = filter.filter((term) => !term.group?.(group));
  const isWhole = remaining.length === 0;
  const pick = (entries: Entry[]): Entry[] =>
    isWhole
      ? entries
      : entries.filter((entry) => remaining.every((term) => term.entry?.(entry, group)));
  return { group, entries: pick(group.entries), events: pick(group.events), isWhole };
}

/**
 * The groups that match, along with the other sides of their scenarios, so that the sides can still
 * be compared.
 */
export function applyFilter(groups: Group[], filter: Filter): FilteredGroup[] {
  const parts = groups.map((group) => filterGroup(group, filter));
  const matches = ({ isWhole, entries, events }: FilteredGroup): boolean =>
    isWhole || entries.length + events.length > 0;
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
    return found.isWhole ? filterGroup(part.group, []) : part;
  });
}
