/**
 * Sorts a recording's IDs by which side used them first. Only the client's own may be replaced in a
 * replay.
 */
import type { GatheredExchange } from '../capture/exchanges.js';
import { fieldsOfBody, textOf, type Fields } from './fields.js';
import { idsOf, mayBeId, wordsOf } from './ids.js';

const NONE = new Set<string>();

export interface RecordedIds {
  /** The IDs that the client used before the server did, each with the first line that has it. */
  clientIds: Map<string, number>;
  /** The IDs that the server used first. A client that sends one did not make it up. */
  serverIds: Set<string>;
}

export function recordedIds(
  exchanges: GatheredExchange[],
  fieldsOf: (exchange: GatheredExchange) => Fields,
): RecordedIds {
  const serverIds = new Set<string>();
  const firstLines = new Map<string, number>();
  const sent = (fields: Fields, line: number): void => {
    for (const id of [...fields.values()].flatMap(idsOf))
      firstLines.set(id, Math.min(line, firstLines.get(id) ?? line));
  };
  const received = (text: string, line: number): void => {
    for (const word of wordsOf(text)) {
      if (line < (firstLines.get(word) ?? 0)) firstLines.delete(word);
      if (!firstLines.has(word) && mayBeId(word)) serverIds.add(word);
    }
  };
  for (const exchange of exchanges) {
    sent(fieldsOf(exchange), exchange.request.seq);
    for (const message of exchange.messages)
      if (message.direction !== 'to-client') sent(fieldsOfBody(textOf(message), NONE), message.seq);
  }
  if (firstLines.size === 0) return { clientIds: firstLines, serverIds };
  for (const { start, messages, response } of exchanges) {
    for (const head of [start, response])
      if (head) received(JSON.stringify(head.headers ?? ''), head.seq);
    for (const line of [...messages.filter(({ direction }) => direction === 'to-client'), response])
      if (line && line.bodyEncoding !== 'base64') received(textOf(line), line.seq);
    for (const { fields, seq } of messages) if (fields) received(fields, seq);
  }
  return { clientIds: firstLines, serverIds };
}
