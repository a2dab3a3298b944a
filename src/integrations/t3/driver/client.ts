import { randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { FaultlineError } from '../../../model/errors.js';
import { dig, digList, digText } from '../../../model/json.js';
import { MODEL } from '../../opencode/launcher/settings.js';
import { connect, type Connection } from './connect.js';
import { type ModelSelection, type StatusChange } from './protocol.js';

const PROVIDER_CHECKS = 40;
const PROVIDER_CHECK_MS = 250;

/** Plain calls to T3 that record nothing, for the warm-up turn and for tests. */
export class T3Client {
  static async connect(
    url: string,
    token: string,
    signal?: AbortSignal,
    selection: ModelSelection = { instanceId: 'opencode', model: MODEL },
  ): Promise<T3Client> {
    return new T3Client(await connect(url, token, signal), selection);
  }

  constructor(
    readonly connection: Connection,
    readonly modelSelection: ModelSelection,
  ) {}

  /** Waits until T3 has checked its agent and found it usable. */
  async providerReady(signal?: AbortSignal): Promise<void> {
    const { instanceId } = this.modelSelection;
    let provider: unknown;
    for (let checks = 0; checks < PROVIDER_CHECKS; checks++) {
      const reply = await this.connection.rpc.call('server.refreshProviders', {}, signal);
      provider = digList(reply, 'providers').find((one) => dig(one, 'instanceId') === instanceId);
      if (dig(provider, 'status') === 'ready') return;
      await pause(PROVIDER_CHECK_MS, undefined, { signal });
    }
    const cause = digText(provider, 'message') ?? 'it gave no reason';
    throw new FaultlineError('failed', `T3 cannot use its provider ${instanceId}: ${cause}`);
  }

  async createProject(directory: string, signal?: AbortSignal): Promise<string> {
    const projectId = randomUUID();
    await this.connection.protocol.createProject(projectId, directory, signal);
    return projectId;
  }

  async createThread(projectId: string, signal?: AbortSignal): Promise<string> {
    const thread = { threadId: randomUUID(), projectId, modelSelection: this.modelSelection };
    await this.connection.protocol.createThread(thread, signal);
    return thread.threadId;
  }

  /** Sends a message, and does not wait for its turn. */
  async send(threadId: string, text: string, signal?: AbortSignal): Promise<void> {
    await this.connection.protocol.send(threadId, { text }, signal);
  }

  async stop(threadId: string, signal?: AbortSignal): Promise<void> {
    await this.connection.protocol.stop(threadId, signal);
  }

  /** Sends a message and waits for the end of its turn. */
  async turn(threadId: string, text: string, signal?: AbortSignal): Promise<StatusChange> {
    const changes = await this.connection.protocol.follow(threadId, signal);
    await this.send(threadId, text, signal);
    for await (const change of changes) if (change.end) return change;
    throw new FaultlineError('failed', 'T3 stopped reporting on the thread before its turn ended');
  }

  async savedReply(threadId: string, signal?: AbortSignal): Promise<string> {
    return (await this.connection.protocol.savedThread(threadId, signal)).reply;
  }

  close(): void {
    this.connection.rpc.close();
  }
}
