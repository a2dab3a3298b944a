/** Asks an OpenCode 1.x server what became of a prompt. */
import { setTimeout as pause } from 'node:timers/promises';
import { dig, digList, digText } from '../../../model/json.js';
import type { ServerOutcome } from '../../../runner/driver.js';

const POLL_MS = 200;
/** A turn that still runs after this long is reported as running. */
const SETTLE_MS = 20_000;
/** While the model holds its answer back, only an abort can end the turn, and that is quick. */
const SETTLE_HELD_MS = 4000;
/**
 * OpenCode accepts a prompt before it saves it, and saves it before it starts to answer. So a prompt
 * with no answer must stay that way for this long before we believe it.
 */
const UNANSWERED_MS = 1500;

export interface SentPrompt {
  text: string;
  /** The time on this machine's clock just before it was sent. */
  sentAt: number;
  /** The stand-in model is holding back its answer. */
  isHeld?: boolean;
}

/** Reads a path of OpenCode's API, for the prompt's directory. */
export type ReadApi = (path: string) => Promise<unknown>;

function textOf(message: unknown): string {
  const parts = digList(message, 'parts').filter((part) => dig(part, 'type') === 'text');
  return parts.map((part) => digText(part, 'text')).join('');
}

function isPrompt(message: unknown, { text, sentAt }: SentPrompt): boolean {
  const isNew = Number(dig(message, 'info', 'time', 'created')) >= sentAt;
  return isNew && dig(message, 'info', 'role') === 'user' && textOf(message).includes(text);
}

/** How a turn went, judging by its answers, once its session is idle. */
function outcomeOf(answers: unknown[]): ServerOutcome {
  const text = answers.map(textOf).filter(Boolean).join('\n');
  const last = dig(answers.at(-1), 'info');
  const errorName = digText(last, 'error', 'name');
  if (errorName === undefined)
    return { status: dig(last, 'finish') ? 'finished' : 'stopped', text };
  if (errorName === 'MessageAbortedError') return { status: 'stopped', text };
  return { status: 'failed', text, error: digText(last, 'error', 'data', 'message') ?? errorName };
}

async function currentState(
  read: ReadApi,
  prompt: SentPrompt,
): Promise<{ outcome: ServerOutcome; isAnswered: boolean }> {
  // The statuses come first: if a session was idle then, the messages that follow are complete.
  const statuses = await read('/session/status');
  for (const session of digList(await read('/session'))) {
    const id = digText(session, 'id') ?? '';
    if (dig(session, 'parentID')) continue;
    const messages = digList(await read(`/session/${id}/message`));
    const at = messages.findLastIndex((message) => isPrompt(message, prompt));
    if (at < 0) continue;
    const answers = messages.slice(at).filter((it) => dig(it, 'info', 'role') === 'assistant');
    const outcome = outcomeOf(answers);
    const isBusy = (digText(statuses, id, 'type') ?? 'idle') !== 'idle';
    if (isBusy) return { outcome: { status: 'running', text: outcome.text }, isAnswered: false };
    return { outcome, isAnswered: dig(answers.at(-1), 'info', 'time', 'completed') !== undefined };
  }
  return { outcome: { status: 'not-started' }, isAnswered: false };
}

/** Waits for the prompt's turn to settle, and says how it ended or that it still runs. */
export async function settledTurn(
  read: ReadApi,
  prompt: SentPrompt,
  signal: AbortSignal,
): Promise<ServerOutcome> {
  const deadline = Date.now() + (prompt.isHeld ? SETTLE_HELD_MS : SETTLE_MS);
  let last: { status: string; since: number } | undefined;
  for (;;) {
    const { outcome, isAnswered } = await currentState(read, prompt);
    const { status } = outcome;
    if (last?.status !== status) last = { status, since: Date.now() };
    const hasStood = status !== 'running' && Date.now() - last.since >= UNANSWERED_MS;
    if (isAnswered || hasStood || Date.now() >= deadline) return outcome;
    await pause(POLL_MS, undefined, { signal });
  }
}
