import type { JsonObject } from './json.js';
import { traitsOfLine } from './labels.js';
import type { ExpectedStep } from './scenario.js';
import type { LabelTraits, Vocabulary } from './vocabulary.js';

export function factsOfLabel({ facts = [], replyFacts = [] }: LabelTraits): string[] {
  return [...facts, ...replyFacts];
}

/** Each shorthand field that the step gives, and the fact that it stands for, if its label has one. */
function shorthandOf(step: ExpectedStep, vocabulary: Vocabulary): [string, string | undefined][] {
  const traits = traitsOfLine(vocabulary, step);
  return Object.entries(vocabulary.shorthand ?? {})
    .filter(([field]) => step[field] !== undefined)
    .map(([field, meaning]) => [
      field,
      meaning === 'list' ? traits.list : factsOfLabel(traits).find((fact) => fact === field),
    ]);
}

/** An expected step's `facts`, with the profile's shorthand fields added to them. */
export function expectedFacts(step: ExpectedStep, vocabulary: Vocabulary): JsonObject {
  const facts: JsonObject = {};
  for (const [field, fact] of shorthandOf(step, vocabulary)) if (fact) facts[fact] = step[field];
  return { ...facts, ...step.facts };
}

/**
 * The fields of an expected step that cannot apply to its label, such as `has` where it has no
 * list.
 */
export function inapplicableFields(step: ExpectedStep, vocabulary: Vocabulary): string[] {
  const { list, attachments } = traitsOfLine(vocabulary, step);
  const needs = { has: list, lacks: list, empty: list, attachment: attachments };
  return [...Object.entries(needs), ...shorthandOf(step, vocabulary)].flatMap(([field, fact]) =>
    step[field] !== undefined && fact === undefined ? field : [],
  );
}
