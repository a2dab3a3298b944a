import { LRUCache } from 'lru-cache';
import type { Meaning } from '../../../engine/profile.js';
import { dig, digList, digText } from '../../../model/json.js';
import { limits } from '../../../model/limits.js';
import type { ContainedEvent } from '../../../model/records.js';
import type { Facts } from '../../../model/summary.js';

export const FRAME_FACTS = [
  'frame',
  'request',
  'command',
  'thread',
  'text',
  'items',
  'status',
  'result',
  'error',
  'batch',
  'activity',
  'role',
];

/** The details of a request that are copied onto every later frame of the same call. */
interface Call {
  method: string | undefined;
  command: string | undefined;
  thread: string | undefined;
}

/** The first protocol reports the status of a session, and the second that of a run. */
function statusOf(item: unknown): string | undefined {
  const payload = dig(item, 'event', 'payload');
  const isRun = dig(item, 'event', 'type') === 'run.updated';
  return isRun ? digText(payload, 'status') : digText(payload, 'session', 'status');
}

function withoutUndefined(facts: Facts): Facts {
  return Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined));
}

/** One of a thread's events. Other items, such as the snapshot that opens a subscription, are none. */
function threadEvent(item: unknown): ContainedEvent[] {
  const event = digText(item, 'event', 'type');
  if (event === undefined) return [];
  const payload = dig(item, 'event', 'payload');
  const isTurnItem = event.startsWith('turn-item.');
  const facts = {
    status: digText(payload, 'session', 'status') ?? digText(payload, 'status'),
    error: digText(payload, 'session', 'lastError') ?? digText(payload, 'failure', 'message'),
    activity: isTurnItem ? digText(payload, 'type') : digText(payload, 'activity', 'kind'),
    role: digText(payload, 'role'),
  };
  return [{ event, facts: withoutUndefined(facts) }];
}

function chunkFacts(items: unknown[]): Facts {
  return {
    items: items.map(
      (item) =>
        digText(item, 'event', 'type') ?? digText(item, 'kind') ?? digText(item, 'type') ?? '',
    ),
    status: items.map(statusOf).findLast((status) => status !== undefined),
  };
}

function exitFacts(exit: unknown): Facts {
  if (dig(exit, '_tag') === 'Success') return { result: 'success' };
  const [cause] = digList(exit, 'cause');
  if (dig(cause, '_tag') === 'Interrupt') return { result: 'interrupted' };
  return { result: 'failure', error: digText(cause, 'error', '_tag') ?? digText(cause, '_tag') };
}

function contentFacts(tag: string, frame: unknown): Facts {
  if (tag === 'Chunk') return chunkFacts(digList(frame, 'values'));
  if (tag === 'Exit') return exitFacts(dig(frame, 'exit'));
  const payload = dig(frame, 'payload');
  return { text: digText(payload, 'message', 'text') ?? digText(payload, 'text') };
}

/**
 * Names the frames of one WebSocket. Only a request frame states its method. Later frames carry the
 * request's ID, so the requests are remembered.
 */
export class FrameReader {
  /** A call is still remembered after its `Exit` frame, because an `Ack` can arrive later. */
  #calls = new LRUCache<string, Call>({ maxSize: limits.sessions, sizeCalculation: () => 1 });

  /** An array of frames is one message, which takes its name and facts from the first. */
  read(json: unknown, native: boolean): Meaning {
    const frames = [json].flat().map((frame) => this.#readOne(frame, native));
    const [first = {}] = frames;
    if (frames.length < 2) return first;
    const contains = frames.flatMap((frame) => frame.contains ?? []);
    return {
      ...first,
      facts: { ...first.facts, batch: frames.map(({ event }) => event ?? '') },
      ...(contains.length > 0 && { contains }),
    };
  }

  #readOne(frame: unknown, native: boolean): Meaning {
    const tag = digText(frame, '_tag');
    if (tag === undefined) return {};
    const id = dig(frame, tag === 'Request' ? 'id' : 'requestId');
    const request = typeof id === 'string' || typeof id === 'number' ? String(id) : undefined;
    let call = request === undefined ? undefined : this.#calls.get(request);
    if (tag === 'Request') {
      call = {
        method: digText(frame, 'tag'),
        command: digText(frame, 'payload', 'type'),
        thread: digText(frame, 'payload', 'threadId'),
      };
      if (native && request !== undefined) this.#calls.set(request, call);
    }
    const { method = tag, command, thread } = call ?? {};
    const facts = withoutUndefined({
      frame: tag,
      request,
      command,
      thread,
      ...contentFacts(tag, frame),
    });
    const contains = digList(frame, 'values').flatMap(threadEvent);
    return { event: method, session: thread, facts, ...(contains.length > 0 && { contains }) };
  }
}
