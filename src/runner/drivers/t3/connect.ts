import { FaultlineError } from '../../../model/errors.js';
import { dig, digText } from '../../../model/json.js';
import { T3Rpc } from '../../../programs/t3-rpc.js';
import { firstProtocol } from './first-protocol.js';
import { getJson, type Link, type T3Protocol } from './protocol.js';
import { READ_THREAD, secondProtocol } from './second-protocol.js';

const ABOUT = '/.well-known/t3/environment';

export interface Connection {
  rpc: T3Rpc;
  protocol: T3Protocol;
  /** As the server gives it. */
  version: string | undefined;
}

function neither(why: string): FaultlineError {
  const message = `this T3 speaks neither protocol that the driver knows: ${why}`;
  return new FaultlineError('failed', message);
}

/** With no arguments the call does nothing, and its refusal says whether the method is known. */
async function hasMethod(rpc: T3Rpc, method: string, signal?: AbortSignal): Promise<boolean> {
  try {
    await rpc.call(method, {}, signal);
    return true;
  } catch (error) {
    if (!(error instanceof Error && error.message.startsWith('T3 refused'))) throw error;
    return !error.message.includes('Unknown request tag');
  }
}

/** Early builds of the second protocol declare none, just as those of the first. */
async function byItsMethods(link: Link, signal?: AbortSignal): Promise<T3Protocol> {
  for (const method of ['orchestration.dispatchCommand', 'orchestration.subscribeThread'])
    if (!(await hasMethod(link.rpc, method, signal))) throw neither(`it has no method ${method}`);
  const isSecond = await hasMethod(link.rpc, READ_THREAD, signal);
  return isSecond ? secondProtocol(link) : firstProtocol(link);
}

/** Asks the server which protocol it speaks. `url` is T3's, or that of a proxy in front of it. */
export async function connect(
  url: string,
  token: string,
  signal?: AbortSignal,
): Promise<Connection> {
  const about = await getJson({ url, token }, ABOUT, signal);
  const version = digText(about, 'serverVersion');
  if (version === undefined) throw neither(`${ABOUT} gives no serverVersion`);
  const declared = dig(about, 'orchestrationProtocolVersion') ?? 1;
  if (declared === 2) {
    // The last parameter takes the path that `T3Rpc` appends.
    const rpc = await T3Rpc.connect(
      new URL('/ws?orchestrationProtocol=2&path=', url).href,
      token,
      signal,
    );
    return { rpc, protocol: secondProtocol({ rpc, url, token }, { stopsThreads: true }), version };
  }
  if (declared !== 1) throw neither(`it declares protocol ${JSON.stringify(declared)}`);
  const rpc = await T3Rpc.connect(url, token, signal);
  try {
    return { rpc, protocol: await byItsMethods({ rpc, url, token }, signal), version };
  } catch (error) {
    rpc.close();
    throw error;
  }
}
