import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Endpoint } from '../engine/endpoint.js';
import { refuse } from '../rules/document.js';
import { createCertificates } from '../transports/forward/certificates.js';
import type { Route } from '../transports/forward/routes.js';
import { createForwardServer } from '../transports/forward/server.js';
import type { HttpContext } from '../transports/http/receive.js';
import type { PlannedEndpoints } from './endpoints.js';
import type { Address } from './options.js';
import { listen, type OpenPort } from './ports.js';

export interface ForwardPort extends OpenPort {
  /** The file that holds the authority's certificate. It is removed when the port closes. */
  ca: string;
}

/**
 * A client that obeys HTTP_PROXY sends everything to the forward port, even a request for one of the
 * proxy's other ports. So those are routes too.
 */
function routesTo(endpoints: PlannedEndpoints, portOf: Map<Endpoint, OpenPort>): Route[] {
  return endpoints.flatMap((endpoint) => {
    const port = portOf.get(endpoint);
    if (!port) return [];
    return [
      { url: new URL(endpoint.url), endpoint, isRealAddress: true },
      { url: new URL(port.url), endpoint, isRealAddress: false },
    ];
  });
}

/** Opens the port of `--forward`. `portOf` has the port of each endpoint that speaks HTTP. */
export async function openForwardPort(
  currentRun: () => HttpContext,
  endpoints: PlannedEndpoints,
  portOf: Map<Endpoint, OpenPort>,
  address: Address,
  warn: (message: string) => void,
): Promise<ForwardPort> {
  const routes = routesTo(endpoints, portOf);
  if (routes.length === 0) refuse(['--forward needs an upstream with an http:// or https:// URL']);
  const certificates = await createCertificates(
    routes.flatMap(({ url, isRealAddress }) => (isRealAddress ? url.hostname : [])),
  );
  const folder = mkdtempSync(join(tmpdir(), 'faultline-ca-'));
  const removeFolder = (): void => rmSync(folder, { recursive: true, force: true });
  try {
    const caFile = join(folder, 'ca.pem');
    writeFileSync(caFile, certificates.ca);
    const server = await createForwardServer(currentRun, { routes, certificates, caFile, warn });
    const port = await listen(server, address, '--forward-listen');
    return { ...port, ca: caFile, close: () => port.close().finally(removeFolder) };
  } catch (error) {
    removeFolder();
    throw error;
  }
}
