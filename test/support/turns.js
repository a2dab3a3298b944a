import { once } from 'node:events';
import { openStream } from './clients.js';
import { proxyToMock } from './proxy.js';

/**
 * Plays attempts on the wire from a small script, such as `S M S P:greet settled`:
 * S, M, C (the command list), P:ids, command and compact are requests; a trailing `&` does not wait for
 * the reply, and `~` gives up on it. Any other word is a note, or one of the actions below.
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
