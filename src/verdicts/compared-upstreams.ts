/**
 * With several upstreams, a side is compared only with those that its expectation is about. A scenario
 * about a client and its server then holds whether or not the server's own calls are recorded too.
 */
import { upstreamsWithLabel } from '../model/labels.js';
import type { Expectation } from '../model/scenario.js';
import { combineVocabularies, type RunVocabulary } from '../model/upstreams.js';

export class ComparedUpstreams {
  /** The union of the vocabularies of the upstreams that the side is about. */
  readonly vocabulary: RunVocabulary;
  /** Undefined stands for every upstream. */
  #forSteps: string[] | undefined;
  #forEvents: string[] | undefined;

  constructor(vocabulary: RunVocabulary, { steps = [], events = [] }: Expectation = {}) {
    this.vocabulary = vocabulary;
    const { upstreams } = vocabulary;
    if (!upstreams) return;
    const all = Object.keys(upstreams);
    const ofSteps = steps.flatMap((it) => it.upstream ?? upstreamsWithLabel(vocabulary, it.label));
    const ofEvents = events.flatMap(({ upstream }) => upstream ?? all);
    if (ofSteps.length > 0) this.#forSteps = ofSteps;
    this.#forEvents = ofEvents.length > 0 ? ofEvents : this.#forSteps;
    const named = [...ofSteps, ...ofEvents].flatMap((name) => upstreams[name] ?? []);
    if (named.length > 0) this.vocabulary = { ...combineVocabularies(named), upstreams };
  }

  forSteps(upstream: string | undefined): boolean {
    return this.#forSteps?.includes(upstream ?? '') ?? true;
  }

  /** Whether this upstream's streams could carry an event that the side depends on. */
  forEvents(upstream: string | undefined): boolean {
    return this.#forEvents?.includes(upstream ?? '') ?? true;
  }
}
