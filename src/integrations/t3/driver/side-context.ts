import type { T3Server } from '../launcher/server.js';
import type { Agent } from './agent.js';
import type { Channel } from './connect.js';
import type { T3Protocol } from './protocol.js';

/** The name of the upstream between the driver and T3. */
export const T3_LINK = 't3';

/** What all the attempts of one side share. */
export interface SideContext {
  server: T3Server;
  /** Bypasses the proxy. It is for gathering evidence and cleaning up, which no fault may disturb. */
  protocol: T3Protocol;
  /** Opens a channel to T3 through the proxy, for what one attempt's user does. */
  openChannel(directory: string, signal: AbortSignal): Promise<Channel>;
  agent: Agent;
  /** The temporary folder that holds the projects. */
  root: string;
  /** How many projects have been made, which gives the next one its directory. */
  projectCount: number;
  /** The ID of every thread so far. */
  threadIds: string[];
}
