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
  error: 'Answer with an error.',
  tool: 'Read notes.txt with a tool.',
} as const;

/** The pieces all differ, so the client's text shows which one was lost, doubled or moved. */
export const LONG_REPLY = ['One, ', 'two, ', 'three, ', 'four, ', 'five. ', 'Done.'] as const;

export interface ToolCall {
  name: string;
  input: object;
}

export interface ReplyPlan {
  /** The latest prompt. The earlier ones in a session's history have no effect. */
  prompt: string;
  /** The tool to call in place of an answer. It is unset once the request brings the result. */
  toolCall?: ToolCall | undefined;
  /** Whether the prompt asks for a subagent, whether or not it has been called yet. */
  delegates: boolean;
  fails: boolean;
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

function subagentCall(prompt: string): ToolCall | undefined {
  const asked = new RegExp(`(${ASK.subagent}|${ASK.backgroundSubagent})(.+)`, 's');
  const [, phrase, rest] = asked.exec(prompt) ?? [];
  if (!rest) return undefined;
  const task = { prompt: rest, background: phrase === ASK.backgroundSubagent };
  return { name: 'subagent', input: { agent: 'deep', description: 'A part of the work', ...task } };
}

/** The generations name this tool's argument differently, so the name comes from its schema. */
function readCall(request: unknown): ToolCall {
  const tool = digList(request, 'tools').find((each) => dig(each, 'function', 'name') === 'read');
  const [argument] = digList(tool, 'function', 'parameters', 'required');
  return { name: 'read', input: { [String(argument)]: 'notes.txt' } };
}

/** Decides how to answer a chat completion request, from its latest prompt. */
export function replyPlanFor(request: unknown): ReplyPlan {
  // OpenCode also asks the model for a title. That request quotes the prompt but offers no tools,
  // and it must not trigger the phrases.
  const messages = digList(request, 'tools').length > 0 ? digList(request, 'messages') : [];
  const prompt = textOf(messages.findLast((message) => dig(message, 'role') === 'user'));
  const hasResult = dig(messages.at(-1), 'role') === 'tool';
  const delegation = subagentCall(prompt);
  // When a prompt calls a subagent, its other phrases are meant for that subagent.
  const asks = (phrase: string): boolean => !delegation && prompt.includes(phrase);
  const toolCall = asks(ASK.tool) ? readCall(request) : delegation;
  return {
    prompt,
    toolCall: hasResult ? undefined : toolCall,
    delegates: delegation !== undefined,
    fails: asks(ASK.error),
    afterRoot: asks(ASK.afterRoot),
    deltas: asks(ASK.longReply) ? LONG_REPLY : ['Done.'],
  };
}
