import { FaultlineError } from '../../../model/errors.js';
import { dig, digText } from '../../../model/json.js';
import { T3Rpc } from './rpc.js';
import { firstProtocol } from './first-protocol.js';
import { getJson, type T3Protocol } from './protocol.js';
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
async function hasSecondsMethods(rpc: T3Rpc, signal?: AbortSignal): Promise<boolean> {
  for (const method of ['orchestration.dispatchCommand', 'orchestration.subscribeThread'])
    if (!(await hasMethod(rpc, method, signal))) throw neither(`it has no method ${method}`);
  return hasMethod(rpc, READ_THREAD, signal);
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
  if (declared !== 1 && declared !== 2)
    throw neither(`it declares protocol ${JSON.stringify(declared)}`);
  const declaresSecond = declared === 2;
  // The last parameter takes the path that `T3Rpc` appends.
  const address = declaresSecond ? new URL('/ws?orchestrationProtocol=2&path=', url).href : url;
  const rpc = await T3Rpc.connect(address, token, signal);
  try {
    const link = { rpc, url, token };
    const takesUploads = dig(about, 'capabilities', 'attachmentUploads') === true;
    const protocol =
      declaresSecond || (await hasSecondsMethods(rpc, signal))
        ? secondProtocol(link, { stopsThreads: declaresSecond, takesUploads })
        : firstProtocol(link);
    return { rpc, protocol, version };
  } catch (error) {
    rpc.close();
    throw error;
  }
}
