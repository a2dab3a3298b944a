import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import type { AttemptStarted, Hold, HoldFilter, Status, WaitQuery } from '../../model/control.js';
import { digText, parseJson } from '../../model/json.js';
import type { KeptFile, RecordOf, RecordType } from '../../model/records.js';
import type { RecordedScenario } from '../../model/scenario.js';
import type { Summary } from '../../model/summary.js';
import type { AttemptInput } from '../../rules/schema.js';

export type WaitFor<Type extends RecordType> = Omit<WaitQuery, 'type' | 'timeout'> & {
  type: Type;
  timeout?: number | string;
  signal?: AbortSignal;
};

/** The control API refused a call. */
export class ControlError extends Error {
  override readonly name = 'ControlError';

  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** A file in the capture's folder, and the line that tells of it. */
export type SavedFile = KeptFile & { seq: number };

function search(query: object): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return new URLSearchParams(
    given.map(([key, value]): [string, string] => [key, String(value)]),
  ).toString();
}

/** We avoid `fetch`: it times out on a long wait, and loading it stalls a proxy in the same process. */
async function send(
  url: URL,
  options: http.RequestOptions,
  body: Buffer | string | undefined,
): Promise<{ status: number; text: string }> {
  const { request } = url.protocol === 'https:' ? https : http;
  const reply = await new Promise<http.IncomingMessage>((resolve, reject) => {
    request(url, options, resolve).on('error', reject).end(body);
  });
  return { status: reply.statusCode ?? 0, text: await text(reply) };
}

/** An open attempt: the client's calls, with its ID filled in. */
export interface AttemptHandle extends AttemptStarted {
  wait<Type extends RecordType>(query: Omit<WaitFor<Type>, 'attempt'>): Promise<RecordOf<Type>>;
  release(filter?: Omit<HoldFilter, 'attempt'>): Promise<number>;
  disarm(rule: string): Promise<void>;
  note(name: string, data?: unknown): Promise<number>;
  file(name: string, content: string | Uint8Array): Promise<SavedFile>;
  end(): Promise<Summary>;
}

/** A typed client for the control API. */
export class ControlClient {
  #headers: Record<string, string>;

  constructor(
    readonly url: string,
    { token }: { token?: string } = {},
  ) {
    this.#headers = token ? { authorization: `Bearer ${token}` } : {};
  }

  async attempt(options: AttemptInput = {}): Promise<AttemptHandle> {
    const started = await this.#call<AttemptStarted>('POST', '/attempts', options);
    const attempt = started.id;
    return {
      ...started,
      wait: (query) => this.wait({ ...query, attempt }),
      release: (filter) => this.release({ ...filter, attempt }),
      disarm: async (rule) => {
        await this.#call('POST', `/attempts/${attempt}/rules/${encodeURIComponent(rule)}/disarm`);
      },
      note: (name, data) => this.note({ attempt, name, data }),
      file: (name, content) => this.file({ attempt, name, content }),
      end: () => this.end(attempt),
    };
  }

  wait<Type extends RecordType>({ signal, ...query }: WaitFor<Type>): Promise<RecordOf<Type>> {
    return this.#call('GET', `/wait?${search(query)}`, undefined, signal);
  }

  /** Returns how many holds were released. */
  async release(filter: HoldFilter = {}): Promise<number> {
    return (await this.#call<{ released: number }>('POST', '/holds/release', filter)).released;
  }

  /** Returns the note's line number. */
  async note(note: { attempt?: string; name: string; data?: unknown }): Promise<number> {
    return (await this.#call<{ seq: number }>('POST', '/notes', note)).seq;
  }

  /** Keeps a log or the like as evidence, scrubbed. */
  file({
    content,
    ...query
  }: {
    attempt?: string;
    name: string;
    content: string | Uint8Array;
  }): Promise<SavedFile> {
    return this.#call('POST', `/files?${search(query)}`, Buffer.from(content));
  }

  end(attempt: string): Promise<Summary> {
    return this.#call('POST', `/attempts/${encodeURIComponent(attempt)}/end`);
  }

  /** Arms a loaded rule for all traffic. */
  async arm(rule: string): Promise<void> {
    await this.#call('POST', `/rules/${encodeURIComponent(rule)}/arm`);
  }

  status(): Promise<Status> {
    return this.#call('GET', '/status');
  }

  async holds(): Promise<Hold[]> {
    return (await this.#call<{ holds: Hold[] }>('GET', '/holds')).holds;
  }

  async scenarios(): Promise<RecordedScenario[]> {
    return (await this.#call<{ scenarios: RecordedScenario[] }>('GET', '/scenarios')).scenarios;
  }

  /** Finishes the capture and starts the next. */
  nextRun(name: string, meta?: Record<string, string>): Promise<Status> {
    return this.#call('POST', '/runs', { name, meta });
  }

  async #call<Reply>(
    method: string,
    path: string,
    body?: unknown,
    signal?: AbortSignal,
  ): Promise<Reply> {
    const payload = body === undefined || Buffer.isBuffer(body) ? body : JSON.stringify(body);
    // Use a new connection each time. A reused one may have closed unnoticed, and we never retry a call.
    const options = { method, signal, headers: this.#headers, agent: false };
    const reply = await send(new URL(path, this.url), options, payload).catch((error: unknown) => {
      signal?.throwIfAborted();
      throw error;
    });
    const json = parseJson(reply.text);
    if (reply.status < 300 && json !== undefined) return json as Reply;
    const message = digText(json, 'message') ?? `${this.url} is not a faultline control port`;
    throw new ControlError(reply.status, digText(json, 'error') ?? 'failed', message);
  }
}
