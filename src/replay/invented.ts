import type { GatheredExchange } from '../capture/exchanges.js';
import { fieldsOfBody, textOf, type Fields } from './fields.js';
import { idsOf, mayBeId, wordsOf } from './ids.js';

const NONE = new Set<string>();

export interface RecordedIds {
  /** Those that a client named before the server did, each with the line that first has it. */
  invented: Map<string, number>;
  /** Those that the server named first. A client that uses one has not made it up. */
  said: Set<string>;
}

export function recordedIds(
  exchanges: GatheredExchange[],
  fieldsOf: (exchange: GatheredExchange) => Fields,
): RecordedIds {
  const said = new Set<string>();
  const firstLines = new Map<string, number>();
  const sent = (fields: Fields, line: number): void => {
    for (const id of [...fields.values()].flatMap(idsOf))
      firstLines.set(id, Math.min(line, firstLines.get(id) ?? line));
  };
  const received = (text: string, line: number): void => {
    for (const word of wordsOf(text)) {
      if (line < (firstLines.get(word) ?? 0)) firstLines.delete(word);
      if (!firstLines.has(word) && mayBeId(word)) said.add(word);
    }
  };
  for (const exchange of exchanges) {
    sent(fieldsOf(exchange), exchange.request.seq);
    for (const message of exchange.messages)
      if (message.direction !== 'to-client') sent(fieldsOfBody(textOf(message), NONE), message.seq);
  }
  if (firstLines.size === 0) return { invented: firstLines, said };
  for (const { start, messages, response } of exchanges) {
    for (const head of [start, response])
      if (head) received(JSON.stringify(head.headers ?? ''), head.seq);
    for (const line of [...messages.filter(({ direction }) => direction === 'to-client'), response])
      if (line && line.bodyEncoding !== 'base64') received(textOf(line), line.seq);
    for (const { fields, seq } of messages) if (fields) received(fields, seq);
  }
  return { invented: firstLines, said };
}
