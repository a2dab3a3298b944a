// Looks up what a profile's vocabulary says about a label or a message.
import type { RunVocabulary } from './upstreams.js';
import type { LabelTraits, Vocabulary } from './vocabulary.js';

/** The vocabulary in use until a `run.start` line gives the real one. */
export const NO_VOCABULARY: RunVocabulary = { name: '', title: '', labels: [], kinds: [] };

/**
 * The key in `factProblems` for a label that depends on an unread body. It is not a valid fact
 * name.
 */
export const UNREAD_LABEL = '(label)';

/** The request fact in which a profile gives a write's idempotency key. */
export const IDEMPOTENCY_KEY = 'idempotencyKey';

const UNKNOWN: LabelTraits = { id: '', background: true };

function standsFor({ id, numbered, prefix }: LabelTraits, label: string): boolean {
  if (!label.startsWith(id)) return false;
  return numbered ? /^[1-9]\d*$/.test(label.slice(id.length)) : prefix === true || label === id;
}

export function findLabel(vocabulary: Vocabulary, label: string): LabelTraits | undefined {
  return vocabulary.labels.find((traits) => standsFor(traits, label)) ?? vocabulary.otherLabels;
}

/**
 * A cache, since every line needs a lookup. Numbered labels are unbounded, so they are not cached.
 */
const listed = new WeakMap<Vocabulary, Map<string, LabelTraits | undefined>>();

/** A missing or unknown label is treated as background traffic. */
export function traitsOf(vocabulary: Vocabulary, label: string | undefined): LabelTraits {
  if (label === undefined) return UNKNOWN;
  let traits = listed.get(vocabulary);
  if (!traits) {
    traits = new Map(vocabulary.labels.map(({ id }) => [id, findLabel(vocabulary, id)]));
    listed.set(vocabulary, traits);
  }
  return traits.get(label) ?? findLabel(vocabulary, label) ?? UNKNOWN;
}

/** The vocabulary to read one upstream's lines with. */
export function vocabularyOf(run: RunVocabulary, upstream: string | undefined): Vocabulary {
  const { upstreams } = run;
  const isKnown = upstreams && upstream !== undefined && Object.hasOwn(upstreams, upstream);
  return (isKnown && upstreams[upstream]) || run;
}

/** A line, a step or an expected step. */
export interface Labelled {
  label?: string;
  upstream?: string;
}

/** The traits of a line's label, in the profile of the line's own upstream. */
export function traitsOfLine(run: RunVocabulary, { label, upstream }: Labelled): LabelTraits {
  return traitsOf(vocabularyOf(run, upstream), label);
}

/** The upstreams whose profiles list this label, or else those that take any name as a label. */
export function upstreamsWithLabel({ upstreams = {} }: RunVocabulary, label: string): string[] {
  const possible = Object.entries(upstreams).filter(([, each]) => findLabel(each, label));
  const listing = possible.filter(([, each]) => findLabel(each, label) !== each.otherLabels);
  return (listing.length > 0 ? listing : possible).map(([name]) => name);
}

/** An expectation that names no upstream fits a line of any. */
export function fitsUpstream(expected: Labelled, { upstream }: Labelled): boolean {
  return (expected.upstream ?? upstream) === upstream;
}

export function fitsStep(expected: Labelled | undefined, step: Labelled | undefined): boolean {
  return !!expected && !!step && expected.label === step.label && fitsUpstream(expected, step);
}

/** True if only the rules and expectations that name this upstream are about it. */
export function mustBeNamed(
  { defaultUpstream }: RunVocabulary,
  upstream: string | undefined,
): boolean {
  return defaultUpstream !== undefined && upstream !== undefined && upstream !== defaultUpstream;
}

/** Puts the upstream before a step's or event's name, as in `model:chat`, if the run has several. */
export function withUpstream(
  run: RunVocabulary,
  upstream: string | undefined,
  name: string,
): string {
  const isShown = run.upstreams && upstream !== undefined && upstream !== run.defaultUpstream;
  return isShown ? `${upstream}:${name}` : name;
}

/** The labels to suggest in an error message, with three examples of each numbered one. */
export function labelWords({ labels }: Vocabulary): string[] {
  return labels.flatMap(({ id, numbered }) => (numbered ? [1, 2, 3].map((n) => id + n) : id));
}

export function isReplyFact({ replyFacts = [] }: LabelTraits, fact: string): boolean {
  return replyFacts.includes(fact);
}

export interface NamedMessage {
  upstream?: string;
  event?: string;
  eventName?: string;
  kind?: string;
  contains?: { event: string }[];
}

/** True if the name is the message's own type, its SSE `event:` name, its kind or an event in it. */
export function answersTo(
  { event, eventName, kind, contains }: NamedMessage,
  name: string,
): boolean {
  if (name === event || name === kind || name === eventName) return true;
  return contains?.some((inner) => inner.event === name) ?? false;
}

/** The event names that the profile knows: its kinds, and the types that start or end a turn. */
export function knownEvents({ kinds, turn }: Vocabulary): string[] {
  return [...kinds.map(({ id }) => id), ...(turn?.starts ?? []), ...(turn?.ends ?? [])];
}

/** True if the message starts a turn, false if it ends one. */
export function startsTurn({ turn }: Vocabulary, message: NamedMessage): boolean | undefined {
  if (turn?.starts.some((name) => answersTo(message, name))) return true;
  return turn?.ends.some((name) => answersTo(message, name)) ? false : undefined;
}
