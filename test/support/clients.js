import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';

/** Sends a request exactly as given, and never throws: a failure comes back as `error`. */
export function send(base, path, { body, ...options } = {}) {
  const { hostname: host, port } = new URL(base);
  return new Promise((resolve) => {
    const request = http.request({
      host,
      port,
      path,
      agent: false,
      maxHeaderSize: 1 << 20,
      ...options,
    });
    let answered = false;
    request.on('error', (error) => answered || resolve({ error: error.code }));
    request.on('response', (response) => {
      const chunks = [];
      answered = true;
      response.on('data', (chunk) => chunks.push(chunk)).on('error', () => {});
      response.on('close', () => {
        const { statusCode: status, statusMessage, headers, rawHeaders, rawTrailers } = response;
        const bytes = Buffer.concat(chunks);
        const error = response.complete ? undefined : 'INCOMPLETE';
        resolve({
          status,
          statusMessage,
          headers,
          rawHeaders,
          rawTrailers,
          body: bytes,
          text: bytes.toString(),
          error,
        });
      });
    });
    request.end(body);
  });
}

/** Collects a stream's text. `until(text)` waits for that text, and `closed` for the stream's end. */
export function collect(stream) {
  const seen = { text: '', ended: false };
  stream.setEncoding('latin1').on('error', () => {});
  stream.on('data', (chunk) => (seen.text += chunk)).on('end', () => (seen.ended = true));
  seen.closed = new Promise((resolve) => stream.on('close', resolve));
  seen.until = async (wanted) => {
    while (!seen.text.includes(wanted)) await once(stream, 'data');
    return seen.text;
  };
  seen.destroy = () => stream.destroy();
  return seen;
}

export function rawSocket(t, base, bytes) {
  const { hostname, port } = new URL(base);
  const socket = net.connect(port, hostname);
  t.teardown(() => socket.destroy());
  socket.write(bytes, 'latin1');
  return Object.assign(collect(socket), { socket });
}

/** Opens an event stream. `types()` gives the types of the events that have arrived. */
export async function openStream(base, path = '/api/event') {
  const [response] = await once(http.get(base + path, { agent: false }), 'response');
  const stream = collect(response);
  stream.types = () => [...stream.text.matchAll(/"type":"([^"]+)"/g)].map(([, type]) => type);
  return Object.assign(stream, { response });
}

/** A client that sends OpenCode the requests that T3 would, for one directory and session. */
export function t3(base, directory = '/work/p', session = 'ses_x') {
  const call = async (path, init) => {
    try {
      const reply = await fetch(base + path, init);
      const text = await reply.text();
      return {
        status: reply.status,
        headers: reply.headers,
        text,
        json: text ? JSON.parse(text) : undefined,
      };
    } catch (error) {
      return { error };
    }
  };
  const read = (what) => (init) =>
    call(
      `/api/${what}?${new URLSearchParams({ 'location[directory]': directory }).toString()}`,
      init,
    );
  const postTo = (path, body, init) =>
    call(path, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
      ...init,
    });
  const client = {
    directory,
    session,
    skills: read('skill'),
    models: read('model'),
    commands: read('command'),
    post: (verb, body = {}, init) => postTo(`/api/session/${client.session}/${verb}`, body, init),
    prompt: (text, ids = [], more = {}) =>
      client.post('prompt', { text, skills: ids.map((id) => ({ id })), ...more }),
    async open() {
      client.session = (await postTo('/api/session', { location: { directory } })).json.data.id;
      return client;
    },
    /** Sends a turn's four requests: skills (S1), models (M), skills again (S2) and the prompt (P). */
    async resolve(text = '$greet', ids = ['greet']) {
      return [
        await client.skills(),
        await client.models(),
        await client.skills(),
        await client.prompt(text, ids),
      ];
    },
  };
  return client;
}
