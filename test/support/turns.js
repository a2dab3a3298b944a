import { once } from 'node:events';
import { openStream } from './clients.js';
import { proxyToMock } from './proxy.js';

/**
 * Starts a proxy to a mock OpenCode. `play` runs one attempt through it from a script of words, such as
 * `S M S P:greet settled`, and returns the attempt's summary.
 *
 * - These words send a request: S (skills), M (models), C (commands), P:ids (a prompt with those skills),
 *   steer, command and compact. With a trailing `&` the script does not wait for the reply, and with `~`
 *   it aborts the request.
 * - `release` frees what is held, and `abort` aborts the last request.
 * - `refuse` and `hang` make the mock answer the next request with a 400, or not at all.
 * - `event:TYPE` makes the mock send an event.
 * - Any other word is recorded as a note.
 */
export async function stage(t, options) {
  const { proxy, upstream } = await proxyToMock(t, options);
  const stream = await openStream(proxy.proxy);
  const scenarios = await proxy.client.scenarios();
  let count = 0;

  async function play(scenario, side, script, { before, cold = [], text, ...more } = {}) {
    const directory = more.directory ?? `/home/ada/p${++count}`;
    const client = await proxy.t3(directory).open();
    const message =
      text ?? scenario.message ?? scenarios.find(({ id }) => id === scenario)?.message ?? '';
    const emit = async (type) => {
      upstream.event(type, client.session, { mark: `#${++count}#` });
      await stream.until(`#${count}#`);
    };
    await before?.({ client, emit });
    upstream.coldLists = cold;
    const attempt = await proxy.client.attempt({ scenario, side, directory, ...more });
    const open = [];
    const requests = {
      S: client.skills,
      M: client.models,
      C: client.commands,
      P: (_init, ids) => client.prompt(message, ids),
      steer: () => client.prompt(message, [], { delivery: 'steer' }),
      command: () => client.post('command', { name: 'hello', text: '' }),
      compact: () => client.post('compact'),
    };
    const actions = {
      release: () => attempt.release().then(() => open.at(-1).reply),
      async abort() {
        open.at(-1).giveUp.abort();
        await attempt.wait({ type: 'response', exchange: open.at(-1).exchange });
      },
      refuse: () =>
        (upstream.override = (_request, response) => (
          (upstream.override = undefined),
          response.writeHead(400).end()
        )),
      hang: () => (upstream.override = () => !(upstream.override = undefined)),
      event: (type) => emit(type),
    };
    for (const word of script.split(' ').filter(Boolean)) {
      const [, name, argument, mode] = /^([\w-]+)(?::([^&~]*))?([&~])?$/.exec(word);
      if (!requests[name]) {
        await (actions[name] ? actions[name](argument) : attempt.note(name));
        continue;
      }
      const { seq: after } = await proxy.client.status();
      const giveUp = new AbortController();
      const reached = mode && upstream.override && once(upstream, 'seen');
      const reply = requests[name]({ signal: giveUp.signal }, argument ? argument.split(',') : []);
      const { exchange } = await attempt.wait({ type: 'request', after });
      open.push({ reply, giveUp, exchange });
      await (mode === '~' ? actions.abort() : mode ? reached : reply);
    }
    return attempt.end();
  }
  return { proxy, upstream, play };
}
