// A declared profile that says `extends: http`. What it declares comes first, and the rest is the base's.
import type { AttributionHints } from '../../engine/attempts/placement.js';
import type { ExtractedFacts, Meaning, Profile, ReplyFacts, Route } from '../../engine/profile.js';
import type { Direction } from '../../model/match.js';
import type { Vocabulary } from '../../model/vocabulary.js';
import type { Content } from '../../wire/content.js';
import type { WireMessage } from '../../wire/framing.js';
import type { ReplyHead } from '../../wire/http.js';

function mergeFacts(base: ExtractedFacts, own: ExtractedFacts): ExtractedFacts {
  const hasProblems = base.factProblems ?? own.factProblems;
  return {
    facts: { ...base.facts, ...own.facts },
    factProblems: hasProblems && { ...base.factProblems, ...own.factProblems },
  };
}

class ExtendedRoute implements Route {
  constructor(
    private readonly own: Route,
    private readonly base: Route,
  ) {}

  get readsRequest(): boolean {
    return this.own.readsRequest || this.base.readsRequest;
  }

  get readsReply(): boolean {
    return this.own.readsReply || this.base.readsReply;
  }

  /** The base reads a reply's `json`, which a large body lacks if only its view was asked for. */
  get readsView(): boolean {
    return !this.base.readsReply && (this.own.readsRequest || this.own.readsReply);
  }

  get attributionHints(): AttributionHints {
    return this.own.attributionHints;
  }

  get callId(): string | undefined {
    return this.base.callId;
  }

  get cancels(): string | undefined {
    return this.base.cancels;
  }

  label(directory: string | undefined, takesAll: boolean): string | undefined {
    return this.own.label(directory, takesAll) ?? this.base.label(directory, takesAll);
  }

  requestFacts(): ExtractedFacts {
    return mergeFacts(this.base.requestFacts(), this.own.requestFacts());
  }

  forwarded(): void {
    this.base.forwarded?.();
  }

  replyFacts(head: ReplyHead, body: Content, injected: boolean): ReplyFacts {
    const base = this.base.replyFacts(head, body, injected);
    return { ...base, ...mergeFacts(base, this.own.replyFacts(head, body, injected)) };
  }

  learn(head: ReplyHead, body: Content): void {
    this.own.learn(head, body);
    this.base.learn(head, body);
  }

  message(message: WireMessage, direction: Direction, native: boolean, unnamed?: string): Meaning {
    const base = this.base.message(message, direction, native, unnamed);
    const own = this.own.message(message, direction, native, unnamed);
    return own.kind === undefined ? { ...own, ...base } : { ...own, event: base.event };
  }

  errorBody(status: number, message: string): unknown {
    return this.base.errorBody(status, message);
  }
}

function extendVocabulary(own: Vocabulary, base: Vocabulary): Vocabulary {
  const inherited = base.otherLabels?.facts ?? [];
  const labels = own.labels.map((label) => ({
    ...label,
    facts: [...new Set([...(label.facts ?? []), ...inherited])],
  }));
  const kinds = base.kinds.filter(({ id }) => !own.kinds.some((kind) => kind.id === id));
  return {
    ...base,
    ...own,
    labels: [...labels, ...base.labels],
    kinds: [...own.kinds, ...kinds],
  };
}

export function extendProfile(own: Profile, base: Profile): Profile {
  return {
    ...base,
    ...own,
    vocabulary: extendVocabulary(own.vocabulary, base.vocabulary),
    observe(knowledge) {
      const [ownObserver, baseObserver] = [own.observe(knowledge), base.observe(knowledge)];
      return {
        route: (subject, body) =>
          new ExtendedRoute(ownObserver.route(subject, body), baseObserver.route(subject, body)),
      };
    },
  };
}
