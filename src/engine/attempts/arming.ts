import type { Journal } from '../../capture/journal.js';
import type { Releaser } from '../../model/records.js';
import type { Vocabulary } from '../../model/vocabulary.js';
import type { Secrets } from '../../redaction/secrets.js';
import type { Subject } from '../../rules/matcher.js';
import type { Rule } from '../../rules/schema.js';
import { ArmedRule } from './armed-rule.js';
import type { Chance } from './chance.js';
import type { Holds } from './holds.js';

/** The match fields that can differ between the messages of one stream. */
const PER_MESSAGE_FIELDS = ['message', 'event', 'facts', 'directory', 'session'];

/** A rule that was picked for one exchange or message. It either fires or is skipped. */
export interface Claim {
  armed: ArmedRule;
  chance: number;
}

/** Which rules are armed, for each attempt and for all traffic, and which of them fires. */
export class Arming {
  /**
   * The armed rules of each attempt, in the order of arming. The key `undefined` holds the global ones.
   */
  #scopes = new Map<string | undefined, ArmedRule[]>();
  /**
   * The armed rules that match on bodies, and on messages. They are kept apart so that checking is
   * cheap.
   */
  #bodyRules = new Set<ArmedRule>();
  #messageRules = new Set<ArmedRule>();

  constructor(
    private readonly journal: Journal,
    private readonly holds: Holds,
    private readonly chance: Chance,
    private readonly secrets: Secrets,
    private readonly defaultUpstream: string | undefined,
  ) {}

  get all(): ArmedRule[] {
    return [...this.#scopes.values()].flat();
  }

  of(attempt: string | undefined): ArmedRule[] {
    return this.#scopes.get(attempt) ?? [];
  }

  find(id: string, attempt?: string): ArmedRule | undefined {
    return this.of(attempt).find(({ rule }) => rule.id === id);
  }

  /** Arming an armed rule restarts its `skip` and `times`, and leaves its holds alone. */
  arm(rule: Rule, attempt?: string): void {
    this.journal.append({ type: 'rule.armed', attempt, rule: rule.id, definition: rule });
    const already = this.find(rule.id, attempt);
    if (already) return already.restartCounts();
    const armed = new ArmedRule(rule, attempt, this.chance, this.defaultUpstream);
    this.#scopes.set(attempt, [...this.of(attempt), armed]);
    if (armed.isForMessages) this.#messageRules.add(armed);
    if (rule.match.body !== undefined || armed.fault.readsRequest) this.#bodyRules.add(armed);
  }

  disarm(rules: ArmedRule[], by: Releaser): void {
    // Disarm all of them before ending any hold, or the next rule could catch a message that was just
    // released.
    for (const armed of rules) {
      const { attempt, fired, rule } = armed;
      const left = this.of(attempt).filter((each) => each !== armed);
      if (left.length > 0) this.#scopes.set(attempt, left);
      else this.#scopes.delete(attempt);
      this.#messageRules.delete(armed);
      this.#bodyRules.delete(armed);
      armed.disarmed = true;
      const nearestMiss = armed.nearestMiss(this.secrets);
      this.journal.append({ type: 'rule.disarmed', attempt, rule: rule.id, fired, nearestMiss });
    }
    for (const armed of rules) this.holds.endAllOf(armed, by);
  }

  /** Whether a rule could need this request's body. The request has no label yet. */
  needsBody(request: Subject, attempt: string | undefined): boolean {
    for (const armed of this.#bodyRules) {
      // By the time the body arrives, we may have learned that the session is in another directory.
      const mayMove = request.session !== undefined;
      const inScope = armed.attempt === undefined || armed.attempt === attempt || mayMove;
      const unknown = mayMove ? ['body', 'label', 'directory'] : ['body', 'label'];
      if (inScope && !armed.isSpent && armed.mayMatch(request, unknown)) return true;
    }
    return false;
  }

  /** Whether a rule could fire on a message of this stream. */
  watches(stream: Subject): boolean {
    for (const armed of this.#messageRules) {
      if (!armed.isSpent && armed.mayMatch(stream, PER_MESSAGE_FIELDS)) return true;
    }
    return false;
  }

  /**
   * Picks the rule that fires. An attempt's own rule beats a global one, and then the one that was armed
   * first wins. The losers still count the match towards their `skip`.
   */
  pick(subject: Subject, attempt: string | undefined, vocabulary: Vocabulary): Claim | undefined {
    if (this.#scopes.size === 0) return undefined;
    const own =
      attempt === undefined ? undefined : this.#firstWanting(attempt, subject, vocabulary);
    const winner = this.#firstWanting(undefined, subject, vocabulary, own);
    return winner && { armed: winner, chance: winner.claim() };
  }

  #firstWanting(
    scope: string | undefined,
    subject: Subject,
    vocabulary: Vocabulary,
    leader?: ArmedRule,
  ): ArmedRule | undefined {
    const line = this.journal.seq + 1;
    let winner = leader;
    for (const armed of this.of(scope)) {
      if (!armed.wants(subject, line, vocabulary)) continue;
      if (winner) armed.passedOver('precedence', `${winner.rule.id} came first`, subject, line);
      winner ??= armed;
    }
    return winner;
  }
}
