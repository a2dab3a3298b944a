import { randomUUID } from 'node:crypto';
import { FaultlineError } from '../../../model/errors.js';
import { dig, digList, digText } from '../../../model/json.js';
import {
  createWorktree,
  subscribe,
  THREAD,
  type Attachment,
  type Link,
  type Receipt,
  type StatusChange,
  type T3Protocol,
} from './protocol.js';
import { upload } from './upload.js';

/** Only a server of the second protocol has this method. */
export const READ_THREAD = 'orchestration.getThreadProjection';

const BY_USER = { createdBy: 'user', creationSource: 'web' };

const ENDS = new Map<unknown, StatusChange['end']>([
  ['completed', 'completed'],
  ['interrupted', 'interrupted'],
  ['cancelled', 'interrupted'],
  ['rolled_back', 'interrupted'],
  ['failed', 'failed'],
]);

/**
 * T3 sends the whole run whenever any of its fields changes. `statuses` holds the last status of
 * each run, so that only real changes are reported.
 */
async function* statusChanges(
  items: AsyncIterable<unknown>,
  statuses: Map<unknown, unknown>,
): AsyncGenerator<StatusChange> {
  const errors = new Map<unknown, string | undefined>();
  for await (const item of items) {
    const type = dig(item, 'event', 'type');
    const payload = dig(item, 'event', 'payload');
    // The reason for a failure is not in the run, but in an error item of its turn.
    if (type === 'turn-item.updated' && dig(payload, 'type') === 'error')
      errors.set(dig(payload, 'runId'), digText(payload, 'failure', 'message'));
    if (type !== 'run.created' && type !== 'run.updated') continue;
    const runId = dig(payload, 'id');
    const status = digText(payload, 'status') ?? '';
    if (statuses.get(runId) === status) continue;
    statuses.set(runId, status);
    const isRunning = status === 'running';
    // A message to a busy thread is queued. So the turn has ended only when every run has.
    const isIdle = [...statuses.values()].every((one) => ENDS.has(one));
    const end = isIdle ? ENDS.get(status) : undefined;
    yield { status, error: errors.get(runId), isRunning, end };
  }
}

function inline({ name, mimeType, bytes }: Attachment): object {
  const dataUrl = `data:${mimeType};base64,${bytes.toString('base64')}`;
  return { type: 'image', name, mimeType, sizeBytes: bytes.length, dataUrl };
}

/** The features that only later builds of this protocol have. */
export interface Features {
  stopsThreads?: boolean;
  takesUploads?: boolean;
}

/** The protocol in which a turn is a run with an ID. */
export function secondProtocol(link: Link, { stopsThreads, takesUploads }: Features): T3Protocol {
  async function command(
    method: string,
    fields: { type: string },
    signal?: AbortSignal,
  ): Promise<Receipt> {
    const payload = { commandId: randomUUID(), ...BY_USER, ...fields };
    return { command: fields.type, reply: await link.rpc.call(method, payload, signal) };
  }

  const dispatch = (type: string, fields: object, signal?: AbortSignal): Promise<Receipt> =>
    command('orchestration.dispatchCommand', { type, ...fields }, signal);

  const read = (threadId: string, signal?: AbortSignal): Promise<unknown> =>
    link.rpc.call(READ_THREAD, { threadId }, signal);

  /** The ID of the oldest run that has not ended. Any later run is queued behind it. */
  async function openRun(threadId: string, verb: string, signal?: AbortSignal): Promise<unknown> {
    const runs = digList(await read(threadId, signal), 'runs');
    const run = runs.find((one) => !ENDS.has(digText(one, 'status')));
    if (!run) throw new FaultlineError('failed', `T3's thread has no turn to ${verb}`);
    return dig(run, 'id');
  }

  /** Stores the files in T3, and returns the references to put in a message. */
  async function store(ids: object, files: Attachment[], signal?: AbortSignal): Promise<unknown[]> {
    if (files.length === 0) return [];
    if (takesUploads) return Promise.all(files.map((file) => upload(link, file, signal)));
    // Early builds take only images, and refuse the rest.
    const payload = { ...ids, attachments: files.map(inline) };
    const stored = await link.rpc.call('assets.persistChatAttachments', payload, signal);
    return digList(stored, 'attachments');
  }

  return {
    name: 'second',
    createProject(projectId, workspaceRoot, signal) {
      const project = { type: 'project.create', projectId, title: 'Project', workspaceRoot };
      return command('projects.mutate', project, signal);
    },
    createThread: (thread, signal) => dispatch('thread.create', { ...THREAD, ...thread }, signal),
    createWorktree: (project, branch, signal) => createWorktree(link, project, branch, signal),
    async send(threadId, { text, attachments: files = [], steer }, signal) {
      const ids = { threadId, messageId: randomUUID() };
      const attachments = await store(ids, files, signal);
      const dispatchMode = steer
        ? { type: 'steer_active', targetRunId: await openRun(threadId, 'steer', signal) }
        : { type: 'start_immediately' };
      return dispatch('message.dispatch', { ...ids, text, attachments, dispatchMode }, signal);
    },
    async stop(threadId, signal) {
      if (stopsThreads) return dispatch('thread.stop', { threadId }, signal);
      const runId = await openRun(threadId, 'stop', signal);
      return dispatch('run.interrupt', { threadId, runId }, signal);
    },
    async dismiss(threadId, signal) {
      const session = digList(await read(threadId, signal), 'providerSessions').at(-1);
      if (!session) throw new FaultlineError('failed', "T3's thread has no session to let go of");
      const providerSessionId = dig(session, 'id');
      return dispatch('provider-session.detach', { threadId, providerSessionId }, signal);
    },
    async follow(threadId, signal) {
      const runs = digList(await read(threadId, signal), 'runs');
      const statuses = new Map(runs.map((run) => [dig(run, 'id'), dig(run, 'status')]));
      return statusChanges(await subscribe(link, threadId, signal), statuses);
    },
    async savedThread(threadId, signal) {
      const json = await read(threadId, signal);
      const messages = digList(json, 'messages');
      const asked = messages.findLastIndex((message) => dig(message, 'role') === 'user');
      const runId = dig(messages[asked], 'runId');
      const reply = messages
        .slice(asked + 1)
        .filter((message) => dig(message, 'role') === 'assistant')
        .filter((message) => dig(message, 'runId') === runId)
        .map((message) => digText(message, 'text'))
        .join('\n');
      const errors = digList(json, 'turnItems').filter((item) => dig(item, 'type') === 'error');
      return { json, reply, errors };
    },
  };
}
