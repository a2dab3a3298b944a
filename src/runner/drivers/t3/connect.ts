import { FaultlineError } from '../../../model/errors.js';
import { dig, digText } from '../../../model/json.js';
import { T3Rpc } from '../../../programs/t3-rpc.js';
import { firstProtocol } from './first-protocol.js';
import { getJson, type T3Protocol } from './protocol.js';

export interface Connection {
  rpc: T3Rpc;
  protocol: T3Protocol;
  /** As the server gives it. */
  version: string | undefined;
}

/** Asks the server which protocol it speaks. `url` is T3's, or that of a proxy in front of it. */
export async function connect(
  url: string,
  token: string,
  signal?: AbortSignal,
): Promise<Connection> {
  const about = await getJson({ url, token }, '/.well-known/t3/environment', signal);
  const version = digText(about, 'serverVersion');
  if (version === undefined || (dig(about, 'orchestrationProtocolVersion') ?? 1) !== 1)
    throw new FaultlineError('failed', 'this T3 speaks neither protocol that the driver knows');
  const rpc = await T3Rpc.connect(url, token, signal);
  return { rpc, protocol: firstProtocol({ rpc, url, token }), version };
}
