import { digText } from '../../model/json.js';
import { normaliseDirectory } from './directory.js';

export const TURN_STARTED = 'session.execution.started';
export const TURN_ENDINGS: readonly string[] = [
  'session.execution.succeeded',
  'session.execution.interrupted',
  'session.execution.failed',
];

export interface EventFacts {
  event?: string;
  session?: string;
  directory?: string;
}

export function eventFacts(json: unknown): EventFacts {
  const directory = digText(json, 'location', 'directory');
  return {
    event: digText(json, 'type'),
    session: digText(json, 'data', 'sessionID'),
    directory: directory ? normaliseDirectory(directory) : undefined,
  };
}
