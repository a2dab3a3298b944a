import { FaultlineError } from '../../../model/errors.js';
import { dig, digText } from '../../../model/json.js';
import { DIRECTORY_HEADER } from '../profile/directory-header.js';
import { T3Rpc } from './rpc.js';
import { firstProtocol } from './first-protocol.js';
import { getJson, type Link, type T3Protocol } from './protocol.js';
import { READ_THREAD, secondProtocol } from './second-protocol.js';

const ENVIRONMENT_PATH = '/.well-known/t3/environment';

export interface Channel {
  rpc: T3Rpc;
  protocol: T3Protocol;
}

export interface Connection extends Channel {
  /** T3's version, as the server reports it. */
  version: string | undefined;
  /** Opens another channel through a proxy, which gives its traffic to this directory's attempt. */
  through(proxyUrl: string, directory: string, signal?: AbortSignal): Promise<Channel>;
}

function unknownProtocol(why: string): FaultlineError {
  const message = `this T3 speaks neither protocol that the driver knows: ${why}`;
  return new FaultlineError('failed', message);
}

/**
 * Calls the method with no arguments. T3 refuses the call, and the error shows whether it knows the
 * method.
 */
async function hasMethod(rpc: T3Rpc, method: string, signal?: AbortSignal): Promise<boolean> {
  try {
    await rpc.call(method, {}, signal);
    return true;
  } catch (error) {
    if (!(error instanceof Error && error.message.startsWith('T3 refused'))) throw error;
    return !error.message.includes('Unknown request tag');
  }
}

/**
 * Early builds of the second protocol do not declare it, so only their methods tell them from the
 * first.
 */
async function hasSecondProtocolMethods(rpc: T3Rpc, signal?: AbortSignal): Promise<boolean> {
  for (const method of ['orchestration.dispatchCommand', 'orchestration.subscribeThread'])
    if (!(await hasMethod(rpc, method, signal)))
      throw unknownProtocol(`it has no method ${method}`);
  return hasMethod(rpc, READ_THREAD, signal);
}

/** Asks the server which protocol it speaks. `url` is T3's, or that of a proxy in front of it. */
export async function connect(
  url: string,
  token: string,
  signal?: AbortSignal,
): Promise<Connection> {
  const about = await getJson({ url, token }, ENVIRONMENT_PATH, signal);
  const version = digText(about, 'serverVersion');
  if (version === undefined) throw unknownProtocol(`${ENVIRONMENT_PATH} gives no serverVersion`);
  const declared = dig(about, 'orchestrationProtocolVersion') ?? 1;
  if (declared !== 1 && declared !== 2)
    throw unknownProtocol(`it declares protocol ${JSON.stringify(declared)}`);
  const declaresSecond = declared === 2;
  // `T3Rpc` appends `/ws` to the address. The unused `path` parameter absorbs it.
  const socketAt = (base: string): string =>
    declaresSecond ? new URL('/ws?orchestrationProtocol=2&path=', base).href : base;
  const rpc = await T3Rpc.connect(socketAt(url), token, signal);
  try {
    const takesUploads = dig(about, 'capabilities', 'attachmentUploads') === true;
    const isSecond = declaresSecond || (await hasSecondProtocolMethods(rpc, signal));
    const protocolOn = (link: Link): T3Protocol =>
      isSecond
        ? secondProtocol(link, { stopsThreads: declaresSecond, takesUploads })
        : firstProtocol(link);
    return {
      rpc,
      protocol: protocolOn({ rpc, url, token }),
      version,
      async through(proxyUrl, directory, until) {
        const headers = { [DIRECTORY_HEADER]: encodeURIComponent(directory) };
        const own = await T3Rpc.connect(socketAt(proxyUrl), token, until, headers);
        return { rpc: own, protocol: protocolOn({ rpc: own, url: proxyUrl, token, headers }) };
      },
    };
  } catch (error) {
    rpc.close();
    throw error;
  }
}
