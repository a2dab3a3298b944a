import { request } from 'undici';
import { FaultlineError } from '../../../model/errors.js';
import { digText, parseJson } from '../../../model/json.js';
import type { T3Rpc } from './rpc.js';

/** An open connection to a T3 server, with the address and token for its HTTP routes. */
export interface Link {
  rpc: T3Rpc;
  url: string;
  token: string;
  /** Sent with each HTTP request. */
  headers?: Record<string, string>;
}

/** The provider and model that T3 uses for a thread. */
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
  /** Whether the message joins the running turn instead of starting a new one. */
  steer?: boolean;
}

/** A command's type, and what T3 answered when it accepted it. */
export interface Receipt {
  command: string;
  reply: unknown;
}

/** A thread's status has changed. */
export interface StatusChange {
  /** The status, as T3 names it. */
  status: string;
  error?: string | undefined;
  /** The agent is at work, so the turn can be steered or stopped. */
  isRunning: boolean;
  /** Set if this ends a turn. */
  end?: 'completed' | 'interrupted' | 'failed' | undefined;
  /** With `end`, if the protocol tells: resolves when T3 has made the turn's checkpoint, or failed to. */
  checkpoint?: Promise<void> | undefined;
}

export interface NewThread {
  threadId: string;
  projectId: string;
  modelSelection: ModelSelection;
  branch?: string | null;
  worktreePath?: string | null;
}

export interface WorktreeBranch {
  branch: string;
  isNew: boolean;
}

/** A thread as T3 has saved it, which is what its user sees after a reload. */
export interface SavedThread {
  /** T3's own description of the thread. */
  json: unknown;
  /** The answer to the thread's last message. */
  reply: string;
  /** The entries of its history that tell of an error. */
  errors: unknown[];
}

/** What a user does in T3, in the commands of one protocol. The caller invents the IDs. */
export interface T3Protocol {
  readonly name: 'first' | 'second';
  createProject(projectId: string, directory: string, signal?: AbortSignal): Promise<Receipt>;
  createThread(thread: NewThread, signal?: AbortSignal): Promise<Receipt>;
  /** Has T3 add a worktree to a project, and returns its path. A new branch starts at HEAD. */
  createWorktree(project: string, branch: WorktreeBranch, signal?: AbortSignal): Promise<string>;
  /** Sends a message, and returns without waiting for its turn. */
  send(threadId: string, message: Message, signal?: AbortSignal): Promise<Receipt>;
  stop(threadId: string, signal?: AbortSignal): Promise<Receipt>;
  /**
   * Subscribes to the thread's status. Once this resolves, no change can be missed. The
   * subscription lasts until the signal aborts or the caller leaves the loop.
   */
  follow(threadId: string, signal?: AbortSignal): Promise<AsyncIterable<StatusChange>>;
  /** Closes the thread's agent session. */
  dismiss(threadId: string, signal?: AbortSignal): Promise<Receipt>;
  savedThread(threadId: string, signal?: AbortSignal): Promise<SavedThread>;
}

export const MODES = { runtimeMode: 'full-access', interactionMode: 'default' };

/**
 * The title matters: for a thread called "New thread", T3 starts extra sessions to write a title.
 */
export const THREAD = { title: 'Attempt', branch: null, worktreePath: null, ...MODES };

/** Both protocols use the same method for this. */
export async function createWorktree(
  { rpc }: Link,
  cwd: string,
  { branch, isNew }: WorktreeBranch,
  signal?: AbortSignal,
): Promise<string> {
  const refs = isNew ? { refName: 'HEAD', newRefName: branch } : { refName: branch };
  const reply = await rpc.call('vcs.createWorktree', { cwd, ...refs, path: null }, signal);
  const path = digText(reply, 'worktree', 'path');
  if (path) return path;
  throw new FaultlineError('failed', 'T3 did not say where it put the worktree');
}

export async function getJson(
  { url, token, headers: more }: Omit<Link, 'rpc'>,
  path: string,
  signal?: AbortSignal,
): Promise<unknown> {
  const headers = { ...more, authorization: `Bearer ${token}` };
  const { statusCode, body } = await request(new URL(path, url), { headers, signal });
  const json = parseJson(await body.text());
  if (statusCode === 200) return json;
  throw new FaultlineError('failed', `T3 answered ${statusCode} for ${path}`);
}

/**
 * Subscribes to a thread. It waits for the initial snapshot, and returns the items that follow it.
 */
export async function subscribe(
  { rpc }: Link,
  threadId: string,
  signal?: AbortSignal,
): Promise<AsyncIterable<unknown>> {
  const items = rpc.stream('orchestration.subscribeThread', { threadId }, signal);
  await items.next();
  return items;
}
