import { proxyTo } from './proxy.js';
import { httpUpstream } from './servers.js';

/** Records the traffic that `act` sends to the server `handle`, and returns a proxy that replays it. */
export async function replayOf(t, handle, act, replay = {}, options = {}) {
  const upstream = await httpUpstream(t, handle);
  const source = await proxyTo(t, upstream, { bodies: 'full', ...options });
  await act(source, upstream);
  await source.close();
  const proxy = await proxyTo(t, undefined, {
    replay: { capture: source.capture, ...replay },
    ...options,
  });
  return Object.assign(proxy, { source });
}

export const mismatches = (proxy) => proxy.records('response').map(({ mismatch }) => mismatch);
