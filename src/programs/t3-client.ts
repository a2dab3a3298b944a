import { randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { request } from 'undici';
import { FaultlineError } from '../model/errors.js';
import { dig, digText, isList, parseJson } from '../model/json.js';
import { MODEL } from './opencode-settings.js';
import { T3Rpc } from './t3-rpc.js';

const MODES = { runtimeMode: 'full-access', interactionMode: 'default' };
const ENDS = ['ready', 'interrupted', 'stopped', 'error'];
const PROVIDER_CHECKS = 40;
const PROVIDER_CHECK_MS = 250;

export interface TurnEnd {
  /** `ready`, `interrupted`, `stopped` or `error`. */
  status: string;
  error?: string | undefined;
}

function itemsAt(value: unknown, ...path: string[]): unknown[] {
  const found = dig(value, ...path);
  return isList(found) ? found : [];
}

/** What a user does in T3, in the commands of its first protocol. */
export class T3Client {
  /** `url` is T3's, or that of a proxy in front of it. */
  static async connect(url: string, token: string, signal?: AbortSignal): Promise<T3Client> {
    return new T3Client(await T3Rpc.connect(url, token, signal), url, token);
  }

  private constructor(
    readonly rpc: T3Rpc,
    private readonly url: string,
    private readonly token: string,
  ) {}

  /** Waits until T3 has checked OpenCode and found it usable. */
  async providerReady(signal?: AbortSignal): Promise<void> {
    let provider: unknown;
    for (let checks = 0; checks < PROVIDER_CHECKS; checks++) {
      const reply = await this.rpc.call('server.refreshProviders', {}, signal);
      provider = itemsAt(reply, 'providers').find((one) => dig(one, 'instanceId') === 'opencode');
      if (dig(provider, 'status') === 'ready') return;
      await pause(PROVIDER_CHECK_MS, undefined, { signal });
    }
    const cause = digText(provider, 'message') ?? 'it gave no reason';
    throw new FaultlineError('failed', `T3 cannot use OpenCode: ${cause}`);
  }

  async createProject(workspaceRoot: string, signal?: AbortSignal): Promise<string> {
    const projectId = randomUUID();
    await this.#dispatch('project.create', { projectId, title: 'Project', workspaceRoot }, signal);
    return projectId;
  }

  async createThread(projectId: string, signal?: AbortSignal, model = MODEL): Promise<string> {
    const threadId = randomUUID();
    const modelSelection = { instanceId: 'opencode', model };
    // Titled "New thread", it would start extra sessions to write a title.
    const thread = { threadId, projectId, title: 'Attempt', modelSelection, ...MODES };
    await this.#dispatch('thread.create', { ...thread, branch: null, worktreePath: null }, signal);
    return threadId;
  }

  /** Sends a message, and does not wait for its turn. */
  send(threadId: string, text: string, signal?: AbortSignal): Promise<void> {
    const message = { messageId: randomUUID(), role: 'user', text, attachments: [] };
    return this.#dispatch('thread.turn.start', { threadId, message, ...MODES }, signal);
  }

  /** Presses Stop. */
  stop(threadId: string, signal?: AbortSignal): Promise<void> {
    return this.#dispatch('thread.turn.interrupt', { threadId }, signal);
  }

  /** Sends a message and waits for the end of its turn. */
  async turn(threadId: string, text: string, signal?: AbortSignal): Promise<TurnEnd> {
    let isSent = false;
    let hasRun = false;
    for await (const item of this.rpc.stream(
      'orchestration.subscribeThread',
      { threadId },
      signal,
    )) {
      // The first item is a snapshot: from then on, no event can be missed.
      if (!isSent) await this.send(threadId, text, signal);
      isSent = true;
      if (dig(item, 'event', 'type') !== 'thread.session-set') continue;
      const session = dig(item, 'event', 'payload', 'session');
      const status = digText(session, 'status') ?? '';
      hasRun ||= status === 'running';
      // A session is also `ready` before its turn has begun.
      if (ENDS.includes(status) && (hasRun || status !== 'ready'))
        return { status, error: digText(session, 'lastError') };
    }
    throw new FaultlineError('failed', 'T3 stopped reporting on the thread before its turn ended');
  }

  /** What T3 has saved of the answer to the thread's last message. */
  async savedReply(threadId: string, signal?: AbortSignal): Promise<string> {
    const url = new URL(`/api/orchestration/threads/${threadId}`, this.url);
    const headers = { authorization: `Bearer ${this.token}` };
    const { statusCode, body } = await request(url, { headers, signal });
    const messages = itemsAt(parseJson(await body.text()), 'thread', 'messages');
    if (statusCode !== 200)
      throw new FaultlineError('failed', `T3 answered ${statusCode} for the thread ${threadId}`);
    return messages
      .slice(messages.findLastIndex((message) => dig(message, 'role') === 'user') + 1)
      .filter((message) => dig(message, 'role') === 'assistant')
      .map((message) => digText(message, 'text'))
      .join('\n');
  }

  close(): void {
    this.rpc.close();
  }

  async #dispatch(type: string, fields: object, signal?: AbortSignal): Promise<void> {
    const command = { type, commandId: randomUUID(), createdAt: new Date().toISOString() };
    await this.rpc.call('orchestration.dispatchCommand', { ...command, ...fields }, signal);
  }
}
