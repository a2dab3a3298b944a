import type { Incoming } from '../../engine/begin.js';
import type { RunContext } from '../../engine/context.js';
import type { Endpoint } from '../../engine/endpoint.js';
import {
  awaitBody,
  inspectRequest,
  needsBody,
  type RequestBodyContext,
} from '../../engine/request-body.js';
import { limits } from '../../model/limits.js';
import { joinChunks, tooLarge, type Content } from '../../wire/content.js';
import { contentLength } from '../../wire/headers.js';
import { splitTarget } from '../../wire/http.js';
import type { ClientSide } from './client-side.js';
import { Exchange, type ExchangeContext } from './exchange.js';
import { expectsContinue, hasBody } from './request-head.js';
import { resetSocket } from './sockets.js';

export type HttpContext = ExchangeContext & RequestBodyContext & RunContext<'onFinish'>;

/**
 * Turns a parsed request into an exchange with `endpoint`. Every HTTP port ends up here, however it
 * chose the endpoint. `target` is what the rules and the upstream see. The run is looked up at each
 * step, because a new one can start while a body is arriving.
 */
export function receiveRequest(
  currentRun: () => HttpContext,
  endpoint: Endpoint,
  client: ClientSide,
  target: string,
): void {
  const incoming = describeRequest(endpoint, client, target);
  const open = (bytes?: Buffer): Exchange | undefined => {
    const run = currentRun();
    // A request that cannot be recorded is not forwarded.
    if (run.journal.closed) {
      resetSocket(client.socket);
      return undefined;
    }
    const exchange = new Exchange(run, client, incoming, bytes);
    exchange.start();
    return exchange;
  };
  if (!hasBody(incoming.subject.headers) || !needsBody(currentRun(), incoming)) return void open();
  const endWait = awaitBody(currentRun(), incoming);
  collectBody(currentRun(), client, (source, partialBytes) =>
    inspectRequest(currentRun(), incoming, source, {
      isGone: () => client.isGone,
      open() {
        endWait();
        return open(partialBytes ?? incoming.inspection?.body?.bytes)?.call;
      },
    }),
  );
}

function describeRequest(endpoint: Endpoint, { request }: ClientSide, target: string): Incoming {
  const { method = 'GET', rawHeaders: headers } = request;
  const { path, query } = splitTarget(target);
  return {
    endpoint,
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
  };
}

/**
 * Gives `done` the body's chunks, or else the reason why there is no whole body to inspect. A body over
 * the limit is put back, to be streamed. If the client stopped early, `partialBytes` is what it sent.
 */
function collectBody(
  run: RunContext<'onFinish'>,
  client: ClientSide,
  done: (source: Buffer[] | Content, partialBytes?: Buffer) => void,
): void {
  const { request } = client;
  const headers = request.rawHeaders;
  if ((contentLength(headers) ?? 0) > limits.bodyBytes) return done(tooLarge(limits.bodyBytes));
  const chunks: Buffer[] = [];
  let size = 0;
  const stop: typeof done = (source, partialBytes) => {
    request.off('data', onData).off('end', onEnd).off('close', onClose);
    run.onFinish.delete(onFinish);
    done(source, partialBytes);
  };
  const onData = (chunk: Buffer): void => {
    chunks.push(chunk);
    size += chunk.length;
    if (size <= limits.bodyBytes) return;
    request.pause().unshift(joinChunks(chunks));
    stop(tooLarge(limits.bodyBytes));
  };
  const onEnd = (): void => {
    if (!client.isCutShort) return stop(chunks);
    stop({ uninspected: 'the client stopped before sending all of it' }, joinChunks(chunks));
  };
  const onClose = (): void => stop({ uninspected: 'the client left before sending all of it' });
  const onFinish = (): void => stop({ uninspected: 'the run ended before all of it had come' });
  run.onFinish.add(onFinish);
  request.on('data', onData).on('end', onEnd).on('close', onClose);
  if (expectsContinue(headers)) client.askForBody();
}
