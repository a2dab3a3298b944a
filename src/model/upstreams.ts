/**
 * A run can have several named upstreams, each with a profile of its own. Every line of an exchange then
 * has an `upstream` field, and must be read with that upstream's vocabulary, because two profiles can
 * give one label different meanings.
 *
 * The run's own vocabulary is the union of theirs, for questions such as "is this a known event?". It
 * lists theirs under `upstreams`. With one upstream, it is simply that upstream's.
 *
 * A run can also have a default upstream, which lets a driver record more links without changing what
 * existing rule files mean. A rule or expectation that names no upstream is then about the default one
 * alone, and the run's own vocabulary is that upstream's.
 */
import { z } from 'zod';
import { vocabulary, type Vocabulary } from './vocabulary.js';

/** It is also the name of an environment variable. */
export const upstreamName = z
  .string()
  .regex(
    /^[A-Za-z][\w-]{0,63}$/,
    'expected a name of up to 64 letters, digits, _ or -, starting with a letter',
  );

export const runVocabulary = vocabulary.extend({
  upstreams: z
    .record(z.string(), vocabulary)
    .describe("With several upstreams: each one's own. The other fields are their union.")
    .optional(),
  defaultUpstream: z
    .string()
    .describe('What names no upstream is about this one, and the other fields are its own')
    .optional(),
});
export type RunVocabulary = z.infer<typeof runVocabulary>;

/** The union of several vocabularies. Where a field cannot hold two values, the first one is kept. */
export function combineVocabularies(all: Vocabulary[]): Vocabulary {
  const distinct = all.filter(({ name }, at) => all.findIndex((it) => it.name === name) === at);
  const union = Object.assign({}, ...distinct.toReversed()) as Vocabulary;
  if (distinct.length === 1) return union;
  const listOf = <T>(read: (each: Vocabulary) => T[] | undefined): T[] =>
    distinct.flatMap((each) => read(each) ?? []);
  return {
    ...union,
    name: distinct.map(({ name }) => name).join('+'),
    title: distinct.map(({ title }) => title).join(' and '),
    labels: listOf(({ labels }) => labels),
    kinds: listOf(({ kinds }) => kinds),
    messageFacts: listOf(({ messageFacts }) => messageFacts),
    about: listOf(({ about }) => about),
    shorthand: Object.fromEntries(listOf(({ shorthand = {} }) => Object.entries(shorthand))),
    turn: { starts: listOf(({ turn }) => turn?.starts), ends: listOf(({ turn }) => turn?.ends) },
  };
}
