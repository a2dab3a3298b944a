import type { Socket } from 'node:net';
import type { Incoming } from '../../engine/begin.js';
import type { Endpoint } from '../../engine/endpoint.js';
import type { Call, Ending } from '../../engine/call.js';
import { MessageRecord, type RecordContext } from '../../engine/message-record.js';
import {
  MessageRelay,
  type Diverted,
  type KeptCall,
  type RelayContext,
} from '../../engine/message-relay.js';
import { inspectRequest, type RequestBodyContext } from '../../engine/request-body.js';
import type { Direction } from '../../model/match.js';
import type { WireMessage } from '../../wire/framing.js';
import type { FaultTag } from '../../wire/http.js';
import { LargeContent } from '../../wire/large-content.js';
import { cancellationOf } from './cancellation.js';
import { Link } from './link.js';
import { RpcExchange, type RpcContext } from './exchange.js';
import { idOf, methodOf, recordedId, RpcFramer } from './json-rpc.js';

export type PipeContext = RpcContext & RecordContext & RelayContext & RequestBodyContext;

const LF = Buffer.from('\n');

/** What a pipe needs of the agent's connection. */
export interface PipeHost {
  readonly endpoint: Endpoint;
  readonly channel: Call;
  /** How the connection ended, once it has. */
  readonly ending: Ending | undefined;
  opposite(pipe: Pipe): Pipe;
  /** Passes on the end of input of any pipe that has nothing left to wait for. */
  settle(): void;
  /** `by` is the fault on a call that broke the connection. */
  close(ending: Ending, by?: FaultTag): void;
}

/**
 * One direction of an agent's stdio. JSON-RPC calls become exchanges, and all other lines are messages.
 */
export class Pipe {
  readonly link: Link;
  readonly relay: MessageRelay;
  /** `drained` once its sender is done, and no message waits; `ended` once its receiver has been told. */
  state: 'open' | 'drained' | 'ended' = 'open';
  /** The calls made in this direction, by ID. A caller may use an ID twice. */
  #calls = new Map<string, RpcExchange[]>();
  #senderIsDone = false;
  /** The sender's last line had no line ending, and has been sent. */
  #lineIsOpen = false;

  constructor(
    private readonly run: PipeContext,
    readonly direction: Direction,
    socket: Socket,
    private readonly host: PipeHost,
  ) {
    const record = new MessageRecord(run, host.channel, direction);
    this.relay = new MessageRelay(run, new RpcFramer(), record, {
      write: (bytes) => this.#write(bytes),
      resumeSender: () => this.link.resume(),
      cut: () => host.close({ outcome: 'reset' }),
      diversion: {
        wants: ({ content }) => idOf(content) !== undefined,
        take: (diverted) => this.#take(diverted),
        notify: (message) => this.#cancelCalls(message),
      },
    });
    this.link = new Link(socket, {
      data: (bytes) => this.relay.push(bytes),
      drain: () => this.relay.hasRoom && this.link.resume(),
      end: () => {
        this.#senderIsDone = true;
        this.relay.end(() => {
          if (this.state === 'open') this.state = 'drained';
          host.settle();
        });
      },
      reset: () => undefined,
      gone: () => host.close({ outcome: 'client-abort' }),
    });
  }

  get calls(): RpcExchange[] {
    return [...this.#calls.values()].flat();
  }

  /** If a held line is released after a last line with no ending, a line feed must separate the two. */
  #write(bytes: Buffer): boolean {
    const whole = this.#lineIsOpen ? Buffer.concat([LF, bytes]) : bytes;
    this.#lineIsOpen = this.#senderIsDone && bytes.at(-1) !== LF[0];
    return this.link.write(whole);
  }

  /** Handles a call or a reply. Returns false for a reply that no call is waiting for. */
  #take(diverted: Diverted): boolean {
    const { content } = diverted.message;
    const [id = '', method] = [idOf(content), methodOf(content)];
    const back = this.host.opposite(this);
    if (method === undefined) {
      const waiting = back.#calls.get(id)?.find(({ phase }) => phase === 'forwarded');
      waiting?.answeredBy(diverted);
      return waiting !== undefined;
    }
    const { endpoint, channel } = this.host;
    const subject = { ...channel.subject, method, direction: this.direction };
    const incoming = { endpoint, subject, target: '', rpcId: recordedId(id) };
    const source = content instanceof LargeContent ? [content.source] : content;
    let resume: (() => void) | undefined;
    inspectRequest(this.run, incoming, source, {
      onWait: () => (resume = diverted.pause()),
      open: () => {
        const call = this.#startCall(id, incoming, diverted);
        resume?.();
        return call;
      },
      isGone: () => this.host.ending !== undefined,
    });
    return true;
  }

  /** Applies a cancellation to the calls that it covers. Returns one that it must not overtake. */
  #cancelCalls({ content }: WireMessage): KeptCall | undefined {
    const cancellation = cancellationOf(content);
    if (!cancellation) return undefined;
    return this.calls
      .filter(({ id, call: { subject } }) => cancellation.covers({ id, ...subject }))
      .map((exchange) => exchange.cancel(cancellation))
      .find((kept) => kept !== undefined);
  }

  #startCall(id: string, incoming: Incoming, diverted: Diverted): Call {
    const exchange = new RpcExchange(this.run, id, incoming, diverted, {
      answerer: () => this.host.opposite(this).relay.reserve(),
      finished: (finished, ending) => this.#forget(finished, ending),
    });
    this.#calls.set(id, [...(this.#calls.get(id) ?? []), exchange]);
    // The connection can end while the worker thread reads a large call.
    if (this.host.ending) exchange.finish(this.host.ending);
    else exchange.start();
    return exchange.call;
  }

  #forget(exchange: RpcExchange, { outcome }: Ending): void {
    const others = this.#calls.get(exchange.id)?.filter((each) => each !== exchange) ?? [];
    if (others.length > 0) this.#calls.set(exchange.id, others);
    else this.#calls.delete(exchange.id);
    if (outcome === 'reset') this.host.close({ outcome }, exchange.call.tag);
    else if (this.state === 'drained') this.relay.reserve()(Buffer.alloc(0));
  }
}
