import { httpUpstream } from './servers.js';

/** A server that numbers each new idempotency key, as the example shop does. `DELETE` resets it. */
export async function shop(t) {
  const keys = [];
  const { url } = await httpUpstream(t, (request, response) => {
    const key = request.headers['idempotency-key'];
    if (request.method === 'DELETE') keys.length = 0;
    else if (!keys.includes(key)) keys.push(key);
    response.end(`charge ${keys.indexOf(key) + 1}`);
  });
  return { url, reset: `curl -fsS -X DELETE '${url}'`, empty: () => (keys.length = 0) };
}
