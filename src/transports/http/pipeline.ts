/**
 * Pipelined requests share a connection. Their replies must go out in order, and whatever delays or
 * breaks one of them affects those behind it.
 */
import type { Ending } from '../../engine/call.js';
import type { ErrorFacts } from '../../model/errors.js';
import type { RawHeaders } from '../../wire/headers.js';
import type { FaultTag, ReplayNote, ReplyHead, ReplySink } from '../../wire/http.js';
import { CLOSED_BY_UPSTREAM, type ClientSide } from './client-side.js';

/** The actions that delay a whole reply, and with it every request that is pipelined behind it. */
const delayingActions = new Set([
  'delay',
  'hold-until-released',
  'hold-until-timeout',
  'stall',
  'throttle',
]);

/** Keeps a reply from its exchange until those ahead of it on the connection are answered. */
export class WaitingReply implements ReplySink {
  #steps: (() => void)[] | undefined = [];

  constructor(private readonly sink: ReplySink) {}

  /** Runs a step once the earlier requests have been answered, or at once if they have. */
  whenFirst(step: () => void): void {
    if (this.#steps) this.#steps.push(step);
    else step();
  }

  /**
   * Runs the steps that waited. Returns true if there were any, since the upstream may then be paused.
   */
  release(): boolean {
    const steps = this.#steps ?? [];
    this.#steps = undefined;
    for (const step of steps) step();
    return steps.length > 0;
  }

  interim(head: ReplyHead): void {
    this.whenFirst(() => this.sink.interim(head));
  }

  head(head: ReplyHead): void {
    this.whenFirst(() => this.sink.head(head));
  }

  data(chunk: Buffer): boolean {
    if (!this.#steps) return this.sink.data(chunk);
    this.#steps.push(() => this.sink.data(chunk));
    return false;
  }

  end(trailers?: RawHeaders): void {
    this.whenFirst(() => this.sink.end(trailers));
  }

  fail(error: ErrorFacts): void {
    this.whenFirst(() => this.sink.fail(error));
  }

  reset(ending: 'close' | 'reset'): void {
    this.whenFirst(() => this.sink.reset(ending));
  }

  asRecorded(note: ReplayNote): void {
    this.sink.asRecorded(note);
  }
}

/** Passes an exchange's ending, and the fault that caused or delayed it, to those behind it. */
export function tellThoseBehind(
  client: ClientSide,
  ending: Ending,
  tag: FaultTag | undefined,
): void {
  const { connection } = client;
  const isWhole = ending.outcome === 'complete';
  if (!isWhole) connection.ending ??= ending;
  else if (client.closes) connection.ending ??= CLOSED_BY_UPSTREAM;
  if (!tag || (isWhole && (tag === client.heldUpBy || !delayingActions.has(tag.action)))) return;
  for (const queued of connection.queue) queued.heldUpBy ??= tag;
}
