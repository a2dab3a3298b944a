/**
 * The control API, through which a driver arms rules, opens attempts and waits for records.
 *
 * Each route is a plain object with zod schemas (route.ts), and routes.ts lists them all. This file
 * mounts them and does what they have in common: it checks the caller and the input, writes the journal
 * before answering, and formats errors. schemas.ts makes the OpenAPI document from the same list, and
 * client.ts is the typed client.
 */
import { pipeline, Readable } from 'node:stream';
import fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import { errorFacts, FaultlineError } from '../../model/errors.js';
import { dig, digText } from '../../model/json.js';
import { formatBytes, limits } from '../../model/limits.js';
import { unknownWord } from '../../model/suggest.js';
import { decodeText } from '../../model/text.js';
import { redactText } from '../../redaction/index.js';
import { checked, readBody } from '../../rules/document.js';
import { livePage } from '../../timeline/page.js';
import { schemaless } from '../../transports/http/schemaless.js';
import { splitTarget } from '../../wire/http.js';
import { isAuthorised, refuseForeigners } from './guards.js';
import type { Controlled, ControlRoute } from './route.js';
import { HTML, routes } from './routes.js';
import { acceptTaps } from './taps.js';

const JSON_TYPE = 'application/json; charset=utf-8';
const everyReply = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' };

function asFaultlineError(
  error: unknown,
  bodyLimit: number = limits.controlBodyBytes,
): FaultlineError {
  if (error instanceof FaultlineError) return error;
  const status = Number(dig(error, 'statusCode') ?? 500);
  if (status !== 413)
    return new FaultlineError(status < 500 ? 'invalid' : 'failed', errorFacts(error).message);
  const limit = formatBytes(bodyLimit);
  return new FaultlineError('too-large', `the body is larger than the limit of ${limit}`);
}

async function answer(
  route: ControlRoute,
  proxy: Controlled,
  request: FastifyRequest,
  reply: FastifyReply,
): Promise<unknown> {
  const { run } = proxy;
  const gone = new AbortController();
  reply.raw.once('close', () => gone.abort());
  const bytes = Buffer.isBuffer(request.body) ? request.body : Buffer.alloc(0);
  // `?label=&after=` is the same as leaving those out; a bare `?follow` is a yes.
  const query = Object.entries(request.query ?? {}).filter(
    ([key, value]) => value !== '' || key === 'follow',
  );
  const result = await route.handle({
    proxy,
    run,
    body: route.body && readBody(route.body(proxy.dialect), decodeText(bytes, 'body')),
    bytes,
    query: route.query && checked(route.query, Object.fromEntries(query)),
    param: (name) => digText(request.params, name) ?? '',
    gone: gone.signal,
  });
  // Anything that the answer reports must be in the file before the caller can act on it.
  if (!run.journal.write()) throw asFaultlineError(run.journal.failure);
  const contentType = route.contentType ?? JSON_TYPE;
  if (result instanceof Readable) {
    reply
      .hijack()
      .raw.writeHead(200, { ...everyReply, 'content-type': contentType })
      .flushHeaders();
    return pipeline(result, reply.raw, () => gone.abort());
  }
  const payload = typeof result === 'string' ? result : `${JSON.stringify(result)}\n`;
  return reply
    .code(route.status ?? 200)
    .type(contentType)
    .send(payload);
}

export function createControlServer(proxy: Controlled, token: string | undefined): FastifyInstance {
  const sendError = (error: unknown, request: FastifyRequest, reply: FastifyReply): void => {
    const { status, code, message } = asFaultlineError(error, request.routeOptions.bodyLimit);
    const body = { error: code, message: redactText(message, proxy.run.secrets) };
    void reply
      .code(status)
      .type(JSON_TYPE)
      .send(`${JSON.stringify(body)}\n`);
  };
  const app = fastify({
    ...schemaless,
    bodyLimit: limits.controlBodyBytes,
    routerOptions: { maxParamLength: 1024 },
    frameworkErrors: sendError,
  });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  app.setErrorHandler(sendError);
  app.setNotFoundHandler(({ method, url }) => {
    const known = routes.map((route) => `${route.method} ${route.path}`);
    throw new FaultlineError(
      'not-found',
      unknownWord('route', `${method} ${splitTarget(url).path}`, known),
    );
  });

  app.addHook('onRequest', async (request, reply) => {
    void reply.headers(everyReply);
    refuseForeigners(request.headers, token);
    // Bodies are read as JSON or YAML whatever their content type, even an invalid one.
    delete request.headers['content-type'];
    const path = request.routeOptions.url;
    if (path === '/health' || isAuthorised(request.headers, token)) return undefined;
    void reply.header('www-authenticate', 'Bearer');
    // A browser cannot send the token with a page load. The page holds no data, and asks for it.
    if (path === '/' && request.headers.accept?.includes('text/html')) {
      return reply.code(401).type(HTML).send(livePage());
    }
    throw new FaultlineError('unauthorized', 'send the control token as "Authorization: Bearer"');
  });

  for (const route of routes) {
    app.route({
      method: route.method,
      url: route.path.replace(/\{(\w+)\}/g, ':$1'),
      bodyLimit: route.rawBody,
      handler: (request, reply) => answer(route, proxy, request, reply),
    });
  }
  acceptTaps(app.server, proxy, token);
  return app;
}
