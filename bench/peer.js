// Runs one of the two peers that are Node libraries. Given a key and certificate, Mockttp is a forward
// proxy that ends TLS.
import { createWriteStream } from 'node:fs';
import { createRequire } from 'node:module';

const [name, port, upstream, mockttpPath, logFile, keyPath, certPath] = process.argv.slice(2);

if (name === 'plugin') {
  const app = (await import('fastify')).default();
  await app.register((await import('@fastify/http-proxy')).default, { upstream });
  await app.listen({ host: '127.0.0.1', port: Number(port) });
} else {
  const { getLocal } = createRequire(import.meta.url)(mockttpPath);
  const server = getLocal({ recordTraffic: false, https: keyPath && { keyPath, certPath } });
  const log = createWriteStream(logFile);
  await server.start(Number(port));
  const rule = server.forAnyRequest();
  await (keyPath ? rule.thenPassThrough() : rule.thenForwardTo(upstream));
  for (const event of ['request', 'response']) {
    await server.on(event, async ({ id, url, statusCode, headers, body }) => {
      const text = await body.getText();
      log.write(`${JSON.stringify({ event, id, url, statusCode, headers, text })}\n`);
    });
  }
}
