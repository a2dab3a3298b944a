// The two peers that are Node libraries, each set up as its documentation suggests.
import { createWriteStream } from 'node:fs';
import { createRequire } from 'node:module';

const [name, port, upstream, mockttpPath, logFile] = process.argv.slice(2);

if (name === 'plugin') {
  const app = (await import('fastify')).default();
  await app.register((await import('@fastify/http-proxy')).default, { upstream });
  await app.listen({ host: '127.0.0.1', port: Number(port) });
} else {
  const server = createRequire(import.meta.url)(mockttpPath).getLocal({ recordTraffic: false });
  const log = createWriteStream(logFile);
  await server.start(Number(port));
  await server.forAnyRequest().thenForwardTo(upstream);
  for (const event of ['request', 'response']) {
    await server.on(event, async ({ id, url, statusCode, headers, body }) => {
      const text = body.buffer.length < 32 << 20 ? await body.getText() : undefined;
      log.write(`${JSON.stringify({ event, id, url, statusCode, headers, text })}\n`);
    });
  }
}
