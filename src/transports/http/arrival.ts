import type { IncomingMessage } from 'node:http';
import type { Incoming } from '../../engine/begin.js';
import type { Run } from '../../engine/run.js';
import { limits } from '../../model/limits.js';
import { joinChunks, readSmall, tooLarge, type Content } from '../../wire/content.js';
import { bodyCoding, contentLength, headerValue, type RawHeaders } from '../../wire/headers.js';
import { splitTarget } from '../../wire/http.js';
import { expectsContinue, type ClientSide } from './client-side.js';

/** A request as it came, before it has a place in any run. */
export interface Arrival extends Incoming {
  hasBody: boolean;
  /** The body, if it was read whole before forwarding. */
  bytes?: Buffer;
}

export function hasBody(headers: RawHeaders): boolean {
  return (
    (contentLength(headers) ?? 0) > 0 || headerValue(headers, 'transfer-encoding') !== undefined
  );
}

export function arrive(
  { method = 'GET', rawHeaders: headers }: IncomingMessage,
  target: string,
): Arrival {
  const { path, query } = splitTarget(target);
  return {
    target,
    subject: {
      label: undefined,
      method,
      path,
      query,
      headers,
      directory: undefined,
      session: undefined,
      body: undefined,
    },
    hasBody: hasBody(headers),
  };
}

/**
 * Reads the body into `arrival`, or gives a large one to `done`. Past the limit it puts
 * back what it took, and the body streams.
 */
export function readBody(
  run: Run,
  arrival: Arrival,
  client: ClientSide,
  done: (large?: Buffer[]) => void,
): void {
  const { request } = client;
  const { headers } = arrival.subject;
  if ((contentLength(headers) ?? 0) > limits.bodyBytes) {
    arrival.content = tooLarge(limits.bodyBytes);
    return done();
  }
  const chunks: Buffer[] = [];
  let size = 0;
  const stop = (content: Content | undefined, large?: Buffer[]): void => {
    request.off('data', onData).off('end', onEnd).off('close', onClose);
    run.onFinish.delete(onFinish);
    arrival.content = content;
    arrival.subject.body = content?.json;
    done(large);
  };
  const onData = (chunk: Buffer): void => {
    chunks.push(chunk);
    size += chunk.length;
    if (size <= limits.bodyBytes) return;
    request.pause().unshift(joinChunks(chunks));
    stop(tooLarge(limits.bodyBytes));
  };
  const onEnd = (): void => {
    if (client.isCutShort) {
      arrival.bytes = joinChunks(chunks);
      return stop({ uninspected: 'the client stopped before sending all of it' });
    }
    if (size <= limits.largeBodyBytes) arrival.bytes = joinChunks(chunks);
    const content = arrival.bytes && readSmall([arrival.bytes], bodyCoding(headers));
    stop(content, content ? undefined : chunks);
  };
  const onClose = (): void => stop({ uninspected: 'the client left before sending all of it' });
  const onFinish = (): void => stop({ uninspected: 'the run ended before all of it had come' });
  run.onFinish.add(onFinish);
  request.on('data', onData).on('end', onEnd).on('close', onClose);
  if (expectsContinue(headers)) client.askForBody();
}
