import type { IncomingMessage } from 'node:http';
import { limits } from '../../model/limits.js';
import { namedDirectory, type NamedDirectory } from '../../profiles/opencode/directory.js';
import {
  isSessionStep,
  readsRequest,
  routeOf,
  type Route,
} from '../../profiles/opencode/routes.js';
import type { Subject } from '../../rules/matcher.js';
import { decodeContent, joinChunks, tooLarge, type Content } from '../../wire/content.js';
import { contentLength, headerValue, isJsonType, type RawHeaders } from '../../wire/headers.js';
import { splitTarget } from '../../wire/http.js';
import type { ClientSide } from './client-side.js';
import type { Run } from '../../engine/run.js';

/** A request as it came, before it has a place in any run. */
export interface Arrival {
  target: string;
  route: Route;
  named: NamedDirectory | undefined;
  /** Filled in with its label and directory when the request is recorded. */
  subject: Subject;
  hasBody: boolean;
  /** The body, if it was read whole before forwarding. */
  bytes?: Buffer;
  /** Set if reading it was tried. */
  content?: Content;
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
  const route = routeOf(method, path);
  const { session } = route;
  return {
    target,
    route,
    named: namedDirectory(query, headers),
    subject: {
      label: undefined,
      method,
      path,
      query,
      headers,
      directory: undefined,
      session,
      body: undefined,
    },
    hasBody: hasBody(headers),
  };
}

export function mustReadBody({ hasBody, route, named, subject }: Arrival, run: Run): boolean {
  if (!hasBody) return false;
  if (readsRequest(route)) return true;
  if (!isJsonType(headerValue(subject.headers, 'content-type'))) return false;
  const { directory, attempt } = run.placement.ofRequest(route, named);
  return run.arming.needsBody({ ...subject, directory }, attempt, isSessionStep(route));
}

/** Reads the body into `arrival`. Past the limit it puts back what it took, and the body streams. */
export function readBody(arrival: Arrival, client: ClientSide, done: () => void): void {
  const { request } = client;
  const { headers } = arrival.subject;
  if ((contentLength(headers) ?? 0) > limits.bodyBytes) {
    arrival.content = tooLarge(limits.bodyBytes);
    return done();
  }
  const chunks: Buffer[] = [];
  let size = 0;
  const stop = (content: Content): void => {
    request.off('data', onData).off('end', onEnd).off('close', onClose);
    arrival.content = content;
    arrival.subject.body = content.json;
    done();
  };
  const onData = (chunk: Buffer): void => {
    chunks.push(chunk);
    size += chunk.length;
    if (size <= limits.bodyBytes) return;
    request.pause().unshift(joinChunks(chunks));
    stop(tooLarge(limits.bodyBytes));
  };
  const onEnd = (): void => {
    arrival.bytes = joinChunks(chunks);
    stop(decodeContent(arrival.bytes, headerValue(headers, 'content-encoding')));
  };
  const onClose = (): void => stop({ uninspected: 'the client left before sending all of it' });
  request.on('data', onData).on('end', onEnd).on('close', onClose);
  if (/100-continue/i.test(headerValue(headers, 'expect') ?? '')) {
    client.interim({ status: 100, headers: [] });
  }
}
