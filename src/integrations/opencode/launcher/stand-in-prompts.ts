import { dig, digList } from '../../../model/json.js';

/**
 * The phrases that the stand-in model obeys. The two that call a subagent pass it the rest of the
 * prompt, so they can be nested: `Ask a subagent: Ask a background subagent: Reply after the root.`
 */
export const ASK = {
  subagent: 'Ask a subagent: ',
  backgroundSubagent: 'Ask a background subagent: ',
  /**
   * A background subagent starts its reply once the root session has been sent its final one.
   * Together with `longReply`, the subagent ends well after the root. For a guaranteed order, use
   * `slowMessage` instead.
   */
  afterRoot: 'Reply after the root.',
  longReply: 'Reply at length.',
} as const;

/** The pieces all differ, so the client's text shows which one was lost, doubled or moved. */
export const LONG_REPLY = ['One, ', 'two, ', 'three, ', 'four, ', 'five. ', 'Done.'] as const;

export interface Delegation {
  prompt: string;
  background: boolean;
}

export interface ReplyPlan {
  /** Set if the prompt asks for a subagent, whether or not it has been called yet. */
  delegation?: Delegation;
  /** The prompt has been answered with a tool call, and this request brings the result. */
  hasResult: boolean;
  afterRoot: boolean;
  deltas: readonly string[];
}

function textOf(message: unknown): string {
  const content = dig(message, 'content');
  if (typeof content === 'string') return content;
  return digList(message, 'content')
    .map((part) => dig(part, 'text'))
    .filter((text) => typeof text === 'string')
    .join('\n');
}

function delegationIn(prompt: string): Delegation | undefined {
  const asked = new RegExp(`(${ASK.subagent}|${ASK.backgroundSubagent})(.+)`, 's');
  const [, wording, rest] = asked.exec(prompt) ?? [];
  return rest ? { prompt: rest, background: wording === ASK.backgroundSubagent } : undefined;
}

/** Decides how to answer a chat completion request, from its latest prompt. */
export function replyPlanFor(request: unknown): ReplyPlan {
  // OpenCode also asks the model for a title. That request quotes the prompt but offers no tools,
  // and it must not trigger the phrases.
  const messages = digList(request, 'tools').length > 0 ? digList(request, 'messages') : [];
  const prompt = textOf(messages.findLast((message) => dig(message, 'role') === 'user'));
  const hasResult = dig(messages.at(-1), 'role') === 'tool';
  const delegation = delegationIn(prompt);
  if (delegation) return { delegation, hasResult, afterRoot: false, deltas: ['Done.'] };
  return {
    hasResult,
    afterRoot: prompt.includes(ASK.afterRoot),
    deltas: prompt.includes(ASK.longReply) ? LONG_REPLY : ['Done.'],
  };
}
