import type { LabelTraits, Vocabulary } from './vocabulary.js';

/** For lines that come before their capture's first. */
export const NO_VOCABULARY: Vocabulary = { name: '', title: '', labels: [], kinds: [] };

/** In a request's `factProblems`: its label rests on a body that was not read. No fact can be so named. */
export const UNREAD_LABEL = '(label)';

const UNKNOWN: LabelTraits = { id: '', background: true };

export function findLabel({ labels }: Vocabulary, label: string): LabelTraits | undefined {
  return labels.find(({ id, numbered }) =>
    numbered ? label.startsWith(id) && /^[1-9]\d*$/.test(label.slice(id.length)) : id === label,
  );
}

/** Asked of every line. Numbered labels have no end, so only those spelt out in full are listed. */
const listed = new WeakMap<Vocabulary, Map<string, LabelTraits | undefined>>();

/** No label, or one from a later release, is background and means nothing more. */
export function traitsOf(vocabulary: Vocabulary, label: string | undefined): LabelTraits {
  if (label === undefined) return UNKNOWN;
  let traits = listed.get(vocabulary);
  if (!traits) {
    traits = new Map(vocabulary.labels.map(({ id }) => [id, findLabel(vocabulary, id)]));
    listed.set(vocabulary, traits);
  }
  return traits.get(label) ?? findLabel(vocabulary, label) ?? UNKNOWN;
}

/** The labels as people write them. */
export function labelWords({ labels }: Vocabulary): string[] {
  return labels.flatMap(({ id, numbered }) => (numbered ? [1, 2, 3].map((n) => id + n) : id));
}

export function isReplyFact({ replyFacts = [] }: LabelTraits, fact: string): boolean {
  return replyFacts.includes(fact);
}

export interface NamedMessage {
  event?: string;
  eventName?: string;
  kind?: string;
}

/** A message answers to its own type, its SSE `event:` name and its kind. */
export function answersTo({ event, eventName, kind }: NamedMessage, name: string): boolean {
  return name === event || name === kind || name === eventName;
}

/** The kinds, and the types that bound a turn. */
export function knownEvents({ kinds, turn }: Vocabulary): string[] {
  return [...kinds.map(({ id }) => id), ...(turn?.starts ?? []), ...(turn?.ends ?? [])];
}

/** True if the message starts a turn, false if it ends one. */
export function startsTurn({ turn }: Vocabulary, message: NamedMessage): boolean | undefined {
  if (turn?.starts.some((name) => answersTo(message, name))) return true;
  return turn?.ends.some((name) => answersTo(message, name)) ? false : undefined;
}
