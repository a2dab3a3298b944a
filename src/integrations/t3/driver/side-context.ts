import type { T3Server } from '../launcher/server.js';
import type { Agent } from './agent.js';
import type { T3Protocol } from './protocol.js';

/** What all the attempts of one side share. */
export interface SideContext {
  server: T3Server;
  protocol: T3Protocol;
  agent: Agent;
  /** The temporary folder that holds the projects. */
  root: string;
  /** How many projects have been made, which gives the next one its directory. */
  projectCount: number;
  /** The ID of every thread so far. */
  threadIds: string[];
}
