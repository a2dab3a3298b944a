import { randomUUID } from 'node:crypto';
import { dig, digList, digText } from '../../../model/json.js';
import {
  createWorktree,
  getJson,
  MODES,
  subscribe,
  THREAD,
  type Link,
  type Receipt,
  type StatusChange,
  type T3Protocol,
} from './protocol.js';
import { upload } from './upload.js';

const ENDS = new Map<string, StatusChange['end']>([
  ['ready', 'completed'],
  ['interrupted', 'interrupted'],
  ['stopped', 'interrupted'],
  ['error', 'failed'],
]);

const CHECKPOINT_ENDS: unknown[] = ['checkpoint.captured', 'checkpoint.capture.failed'];

async function* statusChanges(items: AsyncIterable<unknown>): AsyncGenerator<StatusChange> {
  let hasRun = false;
  let turnId: string | undefined;
  let checkpoint: Promise<void> | undefined;
  let endCheckpoint: (() => void) | undefined;
  for await (const item of items) {
    const activity = dig(item, 'event', 'payload', 'activity');
    if (CHECKPOINT_ENDS.includes(dig(activity, 'kind')) && dig(activity, 'turnId') === turnId)
      endCheckpoint?.();
    if (dig(item, 'event', 'type') !== 'thread.session-set') continue;
    const session = dig(item, 'event', 'payload', 'session');
    const status = digText(session, 'status') ?? '';
    const isRunning = status === 'running';
    const activeTurnId = digText(session, 'activeTurnId');
    if (activeTurnId && activeTurnId !== turnId) {
      turnId = activeTurnId;
      checkpoint = new Promise((resolve) => (endCheckpoint = resolve));
    }
    // A session is also `ready` before its turn has begun, so that counts as an end only after
    // `running`.
    const end: StatusChange['end'] = hasRun || status !== 'ready' ? ENDS.get(status) : undefined;
    hasRun = !end && (hasRun || isRunning);
    yield {
      status,
      error: digText(session, 'lastError'),
      isRunning,
      end,
      checkpoint: end && checkpoint,
    };
  }
}

/**
 * The protocol of T3 0.0.42. It has no separate command for steering: any message to a running
 * thread steers it.
 */
export function firstProtocol(link: Link): T3Protocol {
  async function dispatch(type: string, fields: object, signal?: AbortSignal): Promise<Receipt> {
    const command = { type, commandId: randomUUID(), createdAt: new Date().toISOString() };
    const payload = { ...command, ...fields };
    const reply = await link.rpc.call('orchestration.dispatchCommand', payload, signal);
    return { command: type, reply };
  }

  return {
    name: 'first',
    createProject: (projectId, workspaceRoot, signal) =>
      dispatch('project.create', { projectId, title: 'Project', workspaceRoot }, signal),
    createThread: (thread, signal) => dispatch('thread.create', { ...THREAD, ...thread }, signal),
    createWorktree: (project, branch, signal) => createWorktree(link, project, branch, signal),
    async send(threadId, { text, attachments: files = [] }, signal) {
      const attachments = await Promise.all(files.map((file) => upload(link, file, signal)));
      const message = { messageId: randomUUID(), role: 'user', text, attachments };
      return dispatch('thread.turn.start', { threadId, message, ...MODES }, signal);
    },
    stop: (threadId, signal) => dispatch('thread.turn.interrupt', { threadId }, signal),
    async dismiss(threadId, signal) {
      const changes = statusChanges(await subscribe(link, threadId, signal));
      const receipt = await dispatch('thread.session.stop', { threadId }, signal);
      // T3 accepts the command at once, and makes its last calls to the agent afterwards.
      for await (const { status } of changes) if (status === 'stopped') break;
      return receipt;
    },
    follow: async (threadId, signal) => statusChanges(await subscribe(link, threadId, signal)),
    async savedThread(threadId, signal) {
      const json = await getJson(link, `/api/orchestration/threads/${threadId}`, signal);
      const messages = digList(json, 'thread', 'messages');
      const reply = messages
        .slice(messages.findLastIndex((message) => dig(message, 'role') === 'user') + 1)
        .filter((message) => dig(message, 'role') === 'assistant')
        .map((message) => digText(message, 'text'))
        .join('\n');
      const activities = digList(json, 'thread', 'activities');
      return { json, reply, errors: activities.filter((each) => dig(each, 'tone') === 'error') };
    },
  };
}
