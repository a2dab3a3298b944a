// Works out, from an attempt's prompts and events, whether the server still had work to do.
import { firstDifference } from '../../model/json.js';
import { answersTo, startsTurn, vocabularyOf } from '../../model/labels.js';
import type { Vocabulary } from '../../model/vocabulary.js';
import type { AttemptLog, LoggedEvent } from '../attempt-log.js';
import { eventsByAncestry } from './child-sessions.js';
import type { LoggedStep } from '../logged-step.js';

/** The work that one session has left. */
class SessionWork {
  /** A turn is running, or is due to start. */
  #inTurn = false;
  /** Prompts that wait for the running turn, and that the server has not yet acknowledged. */
  #queued = 0;
  /** Items that the server has acknowledged, and holds for a later turn. */
  #inbox = 0;

  constructor(private readonly vocabulary: Vocabulary) {}

  get isPending(): boolean {
    return this.#inTurn || this.#inbox > 0;
  }

  prompted({ facts }: LoggedStep): void {
    const queues = this.vocabulary.backlog?.queues;
    if (this.#inTurn && queues && firstDifference(queues, facts, '') === undefined) this.#queued++;
    this.#inTurn = true;
  }

  heard(event: LoggedEvent): void {
    const { adds, removes, spawns } = this.vocabulary.backlog ?? {};
    const isOneOf = (names: string[] = []): boolean => names.some((it) => answersTo(event, it));
    const starts = startsTurn(this.vocabulary, event);
    if (starts) {
      this.#inTurn = true;
      this.#inbox = 0;
    } else if (starts === false) {
      this.#inTurn = this.#queued > 0;
      if (this.#queued > 0) this.#queued--;
    } else if (isOneOf(adds)) {
      this.#inbox++;
      if (this.#queued > 0) this.#queued--;
    } else if (isOneOf(removes)) {
      if (this.#inbox > 0) this.#inbox--;
    } else if (isOneOf(spawns) && event.facts?.['parent'] !== undefined) {
      this.#inTurn = true;
    }
  }
}

export function hasPendingWork(log: AttemptLog): boolean {
  const prompts = log.steps.filter(({ traits, wasWithheld }) => traits.submits && !wasWithheld);
  const lineOf = (it: LoggedStep | LoggedEvent): number =>
    'requestLine' in it ? it.requestLine : it.line;
  const history = [...prompts, ...eventsByAncestry(log).own].sort((a, b) => lineOf(a) - lineOf(b));
  const sessions = new Map<string, SessionWork>();
  for (const it of history) {
    const key = JSON.stringify([it.upstream, it.session]);
    const work = sessions.get(key) ?? new SessionWork(vocabularyOf(log.vocabulary, it.upstream));
    sessions.set(key, work);
    if ('requestLine' in it) work.prompted(it);
    else work.heard(it);
  }
  return [...sessions.values()].some(({ isPending }) => isPending);
}
