import type { AttemptLog } from '../attempt-log.js';
import { traitsOfLine } from '../../model/labels.js';
import type { RecordOf } from '../../model/records.js';
import type { Vocabulary } from '../../model/vocabulary.js';

/**
 * How long a client may still be preparing a prompt: three reads that time out at 5 s, and a bit.
 */
const WINDOW_MS = 16_000;

interface EndedAttempt {
  id: string;
  t: number;
  directory: string | undefined;
  sessions: Set<string | undefined>;
}

/** Finds prompts that belong to no attempt because the driver ended their attempt too soon. */
export class LatePrompts {
  readonly linesByAttempt = new Map<string, number[]>();
  #recent = new Map<string | undefined, EndedAttempt>();

  ended({ start, steps }: AttemptLog, t: number): void {
    const directory = start.directory ?? steps.find((step) => step.directory)?.directory;
    const sessions = new Set([start.session, ...steps.map((step) => step.session)]);
    this.#recent.delete(directory);
    this.#recent.set(directory, { id: start.attempt, t, directory, sessions });
    for (const [key, old] of this.#recent) {
      if (t - old.t <= WINDOW_MS) break;
      this.#recent.delete(key);
    }
  }

  request(record: RecordOf<'request'>, vocabulary: Vocabulary): void {
    const { attempt, directory, session, seq, t } = record;
    if (attempt !== undefined || !traitsOfLine(vocabulary, record).submits) return;
    const owner = [...this.#recent.values()].findLast(
      (ended) =>
        t - ended.t <= WINDOW_MS &&
        (!directory ||
          !ended.directory ||
          ended.directory === directory ||
          ended.sessions.has(session)),
    );
    if (!owner) return;
    const lines = this.linesByAttempt.get(owner.id) ?? [];
    if (lines.length < 10) this.linesByAttempt.set(owner.id, [...lines, seq]);
  }
}
