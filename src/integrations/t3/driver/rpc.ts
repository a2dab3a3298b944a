import { EventEmitter, on, once } from 'node:events';
import { WebSocket } from 'undici';
import { FaultlineError } from '../../../model/errors.js';
import { dig, digText, isList, parseJson } from '../../../model/json.js';

/**
 * A client for the RPC on T3's WebSocket. A call fails when its signal aborts or the socket closes.
 */
export class T3Rpc {
  /** Each frame is emitted under the ID of its request. */
  readonly #frames = new EventEmitter().setMaxListeners(0);
  readonly #closed = new AbortController();
  #requests = 0;
  /** The command or method of each request that has had no frame in reply, by its ID. */
  readonly unanswered = new Map<string, string>();

  static async connect(
    url: string,
    token: string,
    signal?: AbortSignal,
    headers: Record<string, string> = {},
  ): Promise<T3Rpc> {
    const address = `${url.replace(/^http/, 'ws').replace(/\/$/, '')}/ws`;
    const socket = new WebSocket(address, {
      headers: { ...headers, authorization: `Bearer ${token}` },
    });
    const rpc = new T3Rpc(socket);
    try {
      await once(socket, 'open', { signal: rpc.#until(signal) });
    } catch {
      rpc.close();
      signal?.throwIfAborted();
      throw new FaultlineError('failed', `cannot open T3's WebSocket at ${address}`);
    }
    return rpc;
  }

  private constructor(private readonly socket: WebSocket) {
    socket.addEventListener('message', ({ data }) => {
      for (const frame of [parseJson(String(data))].flat())
        this.#frames.emit(`#${digText(frame, 'requestId')}`, frame);
    });
    socket.addEventListener('close', () =>
      this.#closed.abort(new FaultlineError('failed', "T3's WebSocket has closed")),
    );
  }

  async call(method: string, payload: object, signal?: AbortSignal): Promise<unknown> {
    const stream = this.stream(method, payload, signal);
    for (;;) {
      const { done, value } = await stream.next();
      if (done) return value;
    }
  }

  /** Yields the values of each chunk, and returns the result. Leaving early interrupts the call. */
  async *stream(
    method: string,
    payload: object,
    signal?: AbortSignal,
  ): AsyncGenerator<unknown, unknown> {
    const requestId = String(++this.#requests);
    const until = this.#until(signal);
    let hasExited = false;
    try {
      const frames = on(this.#frames, `#${requestId}`, { signal: until });
      this.#send({ _tag: 'Request', id: requestId, tag: method, payload, headers: [] });
      this.unanswered.set(requestId, digText(payload, 'type') ?? method);
      for await (const [frame] of frames) {
        this.unanswered.delete(requestId);
        const values = dig(frame, 'values');
        if (isList(values)) {
          // T3 sends the next chunk only after this acknowledgement.
          this.#send({ _tag: 'Ack', requestId });
          yield* values;
          continue;
        }
        hasExited = true;
        if (dig(frame, 'exit', '_tag') === 'Success') return dig(frame, 'exit', 'value');
        const cause = JSON.stringify(dig(frame, 'exit', 'cause'));
        throw new FaultlineError('failed', `T3 refused ${method}: ${cause}`);
      }
      return undefined;
    } catch (error) {
      throw until.aborted ? until.reason : error;
    } finally {
      this.unanswered.delete(requestId);
      if (!hasExited) this.#send({ _tag: 'Interrupt', requestId });
    }
  }

  close(): void {
    this.socket.close();
  }

  #until(signal?: AbortSignal): AbortSignal {
    return signal ? AbortSignal.any([signal, this.#closed.signal]) : this.#closed.signal;
  }

  #send(frame: object): void {
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(frame));
  }
}
