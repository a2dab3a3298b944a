// A small client, run as a command. Its first argument is the call to make, `rest` or `chat`, and
// its second names the one bug that it has. With any other name, it is correct.
import { once } from 'node:events';
import { get } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';

const [call, bug] = process.argv.slice(2);
const base = process.env.FAULTLINE_PROXY_URL;
/** The tests give a patience of 4 s. A timeout that is somewhat longer is no bug. */
const TIMEOUT_MS = bug === 'slow-timeout' ? 5000 : 1500;
const TRIES = 2;

/** Calls `read` with a successful reply and a function that restarts the timeout. Retries once. */
async function send(path, init, read) {
  for (let tried = 1; ; tried++) {
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), TIMEOUT_MS);
    let waitMs = 20;
    try {
      const reply = await fetch(base + path, { ...init, signal: timeout.signal });
      if (bug === 'timeout-ends-at-headers') clearTimeout(timer);
      if (reply.ok) return await read(reply, () => timer.refresh());
      if (bug !== 'ignores-retry-after') waitMs += 1000 * Number(reply.headers.get('retry-after'));
      if (bug === 'parses-any-error' && tried === TRIES) void reply.json();
      throw new Error(`${path} answered ${reply.status}`);
    } catch (error) {
      if (tried === TRIES || bug === 'never-retries') throw error;
    } finally {
      clearTimeout(timer);
    }
    await pause(waitMs);
  }
}

/** Waits for an `end` that a broken connection never sends. */
function readWithoutAborted() {
  return new Promise((resolve, reject) => {
    const request = get(`${base}/items`, { timeout: TIMEOUT_MS }, (reply) => {
      let text = '';
      if (reply.statusCode !== 200) reject(new Error('refused'));
      reply.on('data', (chunk) => (text += chunk)).on('end', () => resolve(text));
    });
    request.on('error', reject).on('timeout', () => {
      reject(new Error('timed out'));
      request.destroy();
    });
  });
}

/** Retries an error without reading it, so the process lives until the server closes that connection. */
async function leaveErrorUnread(triesLeft = TRIES) {
  const request = get(`${base}/items`).on('error', () => undefined);
  const timer = setTimeout(() => request.destroy(new Error('timed out')), TIMEOUT_MS);
  try {
    const [reply] = await once(request, 'response');
    if (reply.statusCode === 200) return await json(reply);
    if (reply.statusCode === 500 && triesLeft > 1) return await leaveErrorUnread(triesLeft - 1);
    reply.resume();
    throw new Error('refused');
  } finally {
    clearTimeout(timer);
  }
}

async function rest() {
  if (bug === 'leaves-an-error-unread') return `${await leaveErrorUnread()}`;
  if (bug === 'never-settles') return JSON.parse(await readWithoutAborted()).join();
  if (bug === 'prints-the-body') return send('/items', {}, (reply) => reply.text());
  const items = send('/items', {}, (reply) => reply.json());
  if (bug === 'hides-errors') return `${await items.catch(() => [])} at ${performance.now()}`;
  return bug === 'prints-the-time' ? `${await items} at ${performance.now()}` : `${await items}`;
}

async function readAnswer(reply, restartTimeout) {
  let [answer, rest] = ['', ''];
  for await (const chunk of reply.body.pipeThrough(new TextDecoderStream())) {
    if (bug === 'any-byte-is-progress') restartTimeout();
    const events = (rest + chunk).split('\n\n');
    rest = events.pop();
    for (const data of events.flatMap((event) => /^data: (\{.*)/m.exec(event)?.[1] ?? [])) {
      const { choices, error } = JSON.parse(data);
      if (error && bug === 'error-ends-the-answer') return answer;
      if (error) throw new Error(error.message);
      answer += choices[0].delta.content ?? '';
      if (choices[0].finish_reason) return answer;
    }
  }
  if (bug === 'trusts-a-clean-end') return answer;
  throw new Error('the answer is incomplete');
}

function chat() {
  const body = JSON.stringify({ model: 'm', stream: true, messages: [] });
  const headers = { 'content-type': 'application/json' };
  return send('/v1/chat/completions', { method: 'POST', headers, body }, readAnswer);
}

try {
  console.log(await { rest, chat }[call]());
} catch (error) {
  // A stack trace that is logged on purpose is no crash.
  console.error(error);
  process.exitCode = 1;
}
