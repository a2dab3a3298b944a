/**
 * With several upstreams, a side is compared only with those that its expectation is about. A scenario
 * about a client and its server then holds whether or not the server's own calls are recorded too.
 */
import { upstreamsWithLabel } from '../model/labels.js';
import type { Expectation } from '../model/scenario.js';
import { combineVocabularies, type RunVocabulary } from '../model/upstreams.js';

/** Gives the run's default upstream, if it has one, to each entry that names none. */
export function withDefaultUpstream(
  { defaultUpstream }: RunVocabulary,
  expected: Expectation,
): Expectation {
  if (defaultUpstream === undefined) return expected;
  const named = <T extends { upstream?: string }>(entry: T): T => ({
    ...entry,
    upstream: entry.upstream ?? defaultUpstream,
  });
  const { steps, events, atMost } = expected;
  const limits = atMost?.map((limit) => ({ ...limit, match: named(limit.match ?? {}) }));
  return { ...expected, steps: steps?.map(named), events: events?.map(named), atMost: limits };
}

export class ComparedUpstreams {
  /** The union of the vocabularies of the upstreams that the side is about. */
  readonly vocabulary: RunVocabulary;
  /** Undefined stands for every upstream. */
  #forSteps: string[] | undefined;
  #forEvents: string[] | undefined;

  constructor(vocabulary: RunVocabulary, { steps = [], events = [] }: Expectation = {}) {
    this.vocabulary = vocabulary;
    const { upstreams, defaultUpstream } = vocabulary;
    if (!upstreams) return;
    const all = Object.keys(upstreams);
    const ofSteps = steps.flatMap((it) => it.upstream ?? upstreamsWithLabel(vocabulary, it.label));
    const ofEvents = events.flatMap(({ upstream }) => upstream ?? all);
    if (ofSteps.length > 0) this.#forSteps = ofSteps;
    else if (defaultUpstream !== undefined) this.#forSteps = [defaultUpstream];
    this.#forEvents = ofEvents.length > 0 ? ofEvents : this.#forSteps;
    const named = [...ofSteps, ...ofEvents].flatMap((name) => upstreams[name] ?? []);
    if (named.length > 0)
      this.vocabulary = { ...combineVocabularies(named), upstreams, defaultUpstream };
  }

  forSteps(upstream: string | undefined): boolean {
    return this.#forSteps?.includes(upstream ?? '') ?? true;
  }

  /** Whether this upstream's streams could carry an event that the side depends on. */
  forEvents(upstream: string | undefined): boolean {
    return this.#forEvents?.includes(upstream ?? '') ?? true;
  }
}
