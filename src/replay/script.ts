import { traitsOf } from '../model/labels.js';
import type { UnusedExchange } from '../model/records.js';
import {
  anyBody,
  anyIds,
  equalBodies,
  likeBodies,
  mayNameNewThing,
  withVariant,
  type Catalogue,
} from './catalogue.js';
import { sourceOf, type Fields } from './fields.js';
import { IdMap, type Comparison } from './ids.js';
import type { Recorded } from './one-attempt.js';
import { Progress } from './progress.js';
import { Queue, type Standing } from './queue.js';
import type { Recording } from './recording.js';
import type { Keyed } from './request-key.js';
import { Times } from './times.js';
import type { Asked, Telling } from './variants.js';

/** How many recorded bodies that differ from a request's only in IDs are weighed against each other. */
const MOST_WEIGHED = 16;

export interface Match {
  recorded: Recorded;
  comparison: Comparison;
  /** It has answered before. */
  isRepeat?: boolean;
}

/** How far a client has come through a recording: which reply is next, and which events are due. */
export class Script {
  /** Called whenever more of the recording is due. */
  readonly watchers = new Set<() => void>();
  readonly ids: IdMap;
  readonly times = new Times();
  #queues = new Map<string, Queue>();
  #unused: Set<Recorded>;
  #requests: Progress;
  /** Requests that what follows them is about. A read that overtakes one does not pass it. */
  #keyRequests: Progress;
  /** For each directory, the line of the last prompt made. */
  #lastSubmission = new Map<string | undefined, number>();

  constructor(
    readonly recording: Recording,
    private readonly catalogue: Catalogue,
  ) {
    const { exchanges, invented, said, vocabulary } = recording;
    this.ids = new IdMap(invented, said);
    this.#unused = new Set(exchanges);
    const requests = exchanges.filter(({ isSetUp }) => !isSetUp).map(({ request }) => request);
    const inventing = new Set(invented.values());
    const keyRequests = requests.filter(
      ({ seq, label, method }) =>
        traitsOf(vocabulary, label).submits || (method !== 'GET' && inventing.has(seq)),
    );
    this.#requests = new Progress(requests.map(({ seq }) => seq));
    this.#keyRequests = new Progress(keyRequests.map(({ seq }) => seq));
  }

  /** The next recorded answer to this request. `liveKey` has the client's own IDs. */
  take(liveKey: string, request: Keyed & Asked, fields: Fields): Match | undefined {
    const { catalogue, ids } = this;
    const translated = ids.toRecorded(liveKey);
    const key = catalogue.recordedKey(translated) ?? catalogue.recordedKey(liveKey);
    const from = (shelf: string, most = 1): Match | undefined =>
      this.#best(this.#peek(shelf, most, request.label), fields);
    let match: Match | undefined;
    if (key !== undefined) {
      const exact = withVariant(key, this.variantOf(key, request));
      const candidates = [
        ...[...new Set([exact, key])].flatMap((each) => [
          from(equalBodies(each, fields, (field) => ids.toRecorded(sourceOf(field)))),
          from(likeBodies(each, fields), MOST_WEIGHED),
        ]),
        from(anyBody(key)),
      ];
      // An equal body from a turn that the client has left behind is not the one it means.
      match =
        candidates.find((each) => each && this.#standing(each.recorded) === 'ahead') ??
        candidates.find(Boolean) ??
        this.#repeat(key, fields);
    } else if (mayNameNewThing(request)) {
      const shape = anyIds(translated);
      match = [from(likeBodies(shape, fields), MOST_WEIGHED), from(anyBody(shape))].find(
        (each) => each && this.#namesTheSame(each, fields),
      );
    }
    if (!match) return undefined;
    this.#unused.delete(match.recorded);
    ids.adopt(match.comparison);
    // The live label, because an older capture may have none for this route.
    const { submits } = traitsOf(this.recording.vocabulary, request.label);
    if (match.comparison.pairs.size > 0 && submits)
      this.times.renewFrom(match.recorded.request.time);
    return match;
  }

  /** That of a live request, with the recorded IDs. */
  variantOf(key: string, asked: Asked): Map<Telling, string> {
    const variant = [...this.catalogue.variantOf(key, asked)];
    return new Map(variant.map(([name, value]) => [name, this.ids.toRecorded(value)]));
  }

  /** The client has made this request, so all that it skipped before it holds nothing back. */
  reach({ request: { seq, label, directory, method }, isSetUp }: Recorded): void {
    if (isSetUp) return;
    if (traitsOf(this.recording.vocabulary, label).submits)
      this.#lastSubmission.set(directory, Math.max(seq, this.#lastSubmission.get(directory) ?? 0));
    const before = this.#horizon;
    this.#requests.reach(seq);
    if (method !== 'GET') this.#keyRequests.reach(seq);
    if (this.#horizon > before) for (const watcher of this.watchers) watcher();
  }

  /** Whether the requests that came before this line have been made, or passed. */
  isDue(line: number): boolean {
    return line < this.#horizon;
  }

  unused(): UnusedExchange[] {
    return [...this.#unused].map(({ request: { seq, label, method, url } }) => ({
      line: seq,
      label,
      method,
      url,
    }));
  }

  get #horizon(): number {
    return Math.min(this.#requests.horizon, this.#keyRequests.horizon);
  }

  /** A read that the client skipped before a prompt must not stand in for its next turn's. */
  #standing(exchange: Recorded): Standing {
    if (!this.#unused.has(exchange)) return 'used';
    const { label, seq, directory, method } = exchange.request;
    const isSkipped =
      !exchange.isSetUp &&
      label &&
      method === 'GET' &&
      seq < (this.#lastSubmission.get(directory) ?? 0);
    return isSkipped ? 'passed' : 'ahead';
  }

  #peek(shelf: string, most: number, label: string | undefined): Recorded[] {
    const exchanges = this.catalogue.shelf(shelf);
    if (!exchanges) return [];
    const queue = this.#queues.get(shelf) ?? new Queue(exchanges);
    this.#queues.set(shelf, queue);
    const next = queue.peek(MOST_WEIGHED, (exchange) => this.#standing(exchange));
    // A set-up read must not stand in for a step.
    const fitting = next.filter(({ isSetUp, request }) => !isSetUp || request.label === label);
    return (fitting.length > 0 ? fitting : next).slice(0, most);
  }

  /** The earliest of those that differ least. */
  #best(candidates: Recorded[], fields: Fields): Match | undefined {
    return candidates
      .map((recorded) => ({
        recorded,
        comparison: this.ids.compare(this.recording.fieldsOf(recorded), fields),
      }))
      .sort(
        ({ comparison: left }, { comparison: right }) =>
          left.differences - right.differences || left.pairs.size - right.pairs.size,
      )[0];
  }

  /** How often a client checks on its server is a matter of timing, so such a read never runs out. */
  #repeat(key: string, fields: Fields): Match | undefined {
    const last = this.catalogue.shelf(anyBody(key))?.at(-1);
    const isRepeatable =
      last?.request.method === 'GET' &&
      last.response?.outcome === 'complete' &&
      !last.fault &&
      traitsOf(this.recording.vocabulary, last.request.label).setUp === 'always';
    const match = isRepeatable ? this.#best([last], fields) : undefined;
    return match && { ...match, isRepeat: true };
  }

  /** Whether the two URLs differ only in IDs that the client made up. */
  #namesTheSame({ recorded }: Match, live: Fields): boolean {
    const ofUrl = (fields: Fields): Fields =>
      new Map(
        [...fields]
          .filter(([place]) => place === 'path')
          .map(([place, field]) => [place, { ...field, isLoose: false }]),
      );
    return (
      this.ids.compare(ofUrl(this.recording.fieldsOf(recorded)), ofUrl(live)).differences === 0
    );
  }
}
