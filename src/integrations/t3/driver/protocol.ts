import { request } from 'undici';
import { FaultlineError } from '../../../model/errors.js';
import { parseJson } from '../../../model/json.js';
import type { T3Rpc } from './rpc.js';

/** An open socket to a T3 server, and what its HTTP routes need. */
export interface Link {
  rpc: T3Rpc;
  url: string;
  token: string;
}

/** Which of T3's providers runs a thread, and with what. */
export interface ModelSelection {
  instanceId: string;
  model: string;
}

export interface Attachment {
  name: string;
  mimeType: string;
  bytes: Buffer;
}

export interface Message {
  text: string;
  attachments?: Attachment[];
  /** It joins the turn that is running. */
  steer?: boolean;
}

/** A command's type, and what T3 answered when it accepted it. */
export interface Receipt {
  command: string;
  reply: unknown;
}

/** A thread's status has changed. */
export interface StatusChange {
  /** In T3's own word. */
  status: string;
  error?: string | undefined;
  /** The agent is at work, so the turn can be steered or stopped. */
  isRunning: boolean;
  /** Set if this ends a turn. */
  end?: 'completed' | 'interrupted' | 'failed' | undefined;
}

/** What a user does in T3, in the commands of one protocol. The caller invents the IDs. */
export interface T3Protocol {
  readonly name: 'first' | 'second';
  createProject(projectId: string, directory: string, signal?: AbortSignal): Promise<Receipt>;
  createThread(
    thread: { threadId: string; projectId: string; modelSelection: ModelSelection },
    signal?: AbortSignal,
  ): Promise<Receipt>;
  /** Does not wait for the turn. */
  send(threadId: string, message: Message, signal?: AbortSignal): Promise<Receipt>;
  stop(threadId: string, signal?: AbortSignal): Promise<Receipt>;
  /** Resolves once no change can be missed. The changes go on until the signal aborts, or the loop is left. */
  follow(threadId: string, signal?: AbortSignal): Promise<AsyncIterable<StatusChange>>;
  /** Lets go of the thread's agent session, where the protocol can. */
  dismiss?(threadId: string, signal?: AbortSignal): Promise<Receipt>;
  /** What T3 has saved of the answer to the thread's last message. */
  savedReply(threadId: string, signal?: AbortSignal): Promise<string>;
}

export const MODES = { runtimeMode: 'full-access', interactionMode: 'default' };

/** Titled "New thread", a thread would start extra sessions to write a title. */
export const THREAD = { title: 'Attempt', branch: null, worktreePath: null, ...MODES };

export async function getJson(
  { url, token }: Omit<Link, 'rpc'>,
  path: string,
  signal?: AbortSignal,
): Promise<unknown> {
  const headers = { authorization: `Bearer ${token}` };
  const { statusCode, body } = await request(new URL(path, url), { headers, signal });
  const json = parseJson(await body.text());
  if (statusCode === 200) return json;
  throw new FaultlineError('failed', `T3 answered ${statusCode} for ${path}`);
}

/** The items of a thread's stream that follow its snapshot, which has come when this resolves. */
export async function subscribe(
  { rpc }: Link,
  threadId: string,
  signal?: AbortSignal,
): Promise<AsyncIterable<unknown>> {
  const items = rpc.stream('orchestration.subscribeThread', { threadId }, signal);
  await items.next();
  return items;
}
