import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseJson } from '../../../model/json.js';
import { replyPlanFor, type ToolCall } from './stand-in-prompts.js';

/** The pause between the pieces of a reply. Without it OpenCode would merge them into one event. */
const DELTA_GAP_MS = 150;

function chunk(delta: object, finishReason: string | null): string {
  const choices = [{ index: 0, delta, finish_reason: finishReason }];
  return `data: ${JSON.stringify({ id: 'stand-in', object: 'chat.completion.chunk', model: 'echo', choices })}\n\n`;
}

function toolCallDelta({ name, input }: ToolCall): object {
  const call = { name, arguments: JSON.stringify(input) };
  return { tool_calls: [{ index: 0, id: randomUUID(), type: 'function', function: call }] };
}

/** The status is 400 because OpenCode would retry a 429 or a 5xx, and the turn would not fail. */
function refuse(response: ServerResponse): void {
  const error = { type: 'invalid_request_error', message: 'The stand-in model was told to fail.' };
  response.writeHead(400, { 'content-type': 'application/json' }).end(JSON.stringify({ error }));
}

async function reply(
  response: ServerResponse,
  deltas: object[],
  finishReason: string,
): Promise<void> {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const [at, delta] of deltas.entries()) {
    if (at > 0) await sleep(DELTA_GAP_MS);
    response.write(chunk({ role: 'assistant', ...delta }, null));
  }
  response.end(`${chunk({}, finishReason)}data: [DONE]\n\n`);
}

interface Gate {
  opened: Promise<void>;
  open: () => void;
}

function gate(): Gate {
  let open = (): void => undefined;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open };
}

export interface SlowMessage {
  text: string;
  /** Resolves once the model has been asked for its answer. */
  asked: Promise<void>;
  finish: () => void;
}

/**
 * A local server with OpenAI's chat API, so that whole turns run offline. It answers "Done.",
 * unless the prompt contains one of the phrases in `ASK`.
 */
export class StandInModel {
  url = '';
  #slowMessages = new Map<string, { asked: Gate; finished: Gate }>();
  /**
   * For each session that has called a subagent, a gate that opens when the root session has been
   * sent its final reply.
   */
  #rootReplies = new Map<unknown, Gate>();
  #server = createServer((request, response) => {
    this.#answer(request, response).catch(() => response.destroy());
  });

  async start(): Promise<this> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    return this;
  }

  /**
   * Returns a text that the model does not answer until `finish` is called. If the prompt passes
   * the text on to a subagent, only that subagent waits.
   */
  slowMessage(): SlowMessage {
    const marker = `take your time ${randomUUID()}`;
    const [asked, finished] = [gate(), gate()];
    this.#slowMessages.set(marker, { asked, finished });
    return { text: marker, asked: asked.opened, finish: finished.open };
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const plan = replyPlanFor(parseJson(await text(request)));
    const { prompt, toolCall, delegates, afterRoot, deltas } = plan;
    if (plan.fails) return refuse(response);
    const { 'x-opencode-session-id': session, 'x-opencode-parent-session-id': parent } =
      request.headers;
    const rootReply = parent === undefined ? undefined : this.#rootReplies.get(parent);
    if (toolCall) {
      if (delegates) this.#rootReplies.set(session, rootReply ?? gate());
      return reply(response, [toolCallDelta(toolCall)], 'tool_calls');
    }
    for (const [marker, { asked, finished }] of this.#slowMessages) {
      if (delegates || !prompt.includes(marker)) continue;
      asked.open();
      await finished.opened;
    }
    if (afterRoot) await rootReply?.opened;
    const texts = deltas.map((content) => ({ content }));
    await reply(response, texts, 'stop');
    if (delegates && parent === undefined) this.#rootReplies.get(session)?.open();
  }
}
