import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

function chunk(delta: object, finishReason: string | null): string {
  const choices = [{ index: 0, delta, finish_reason: finishReason }];
  return `data: ${JSON.stringify({ id: 'stand-in', object: 'chat.completion.chunk', model: 'echo', choices })}\n\n`;
}

/** An OpenAI-style model that always says "Done.", so whole turns run offline. */
export class StandInModel {
  url = '';
  #stalls = new Map<string, Promise<void>>();
  #server = createServer((request, response) => {
    this.#answer(request, response).catch(() => response.destroy());
  });

  async start(): Promise<this> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    return this;
  }

  /** A message whose turn keeps running until `finish` is called. */
  slowMessage(): { text: string; finish: () => void } {
    const marker = `take your time ${randomUUID()}`;
    let finish = (): void => undefined;
    this.#stalls.set(marker, new Promise((resolve) => (finish = resolve)));
    return { text: marker, finish };
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await text(request);
    for (const [marker, finished] of this.#stalls) if (body.includes(marker)) await finished;
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(
      `${chunk({ role: 'assistant', content: 'Done.' }, null)}${chunk({}, 'stop')}data: [DONE]\n\n`,
    );
  }
}
