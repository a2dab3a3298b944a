// What a maintainer needs to act on a cell that did not pass.
import { readActivities, type ClientActivity } from './client-activity.js';
import { activityDetails, commandDetails, type Detail } from './details.js';
import type { JudgedAttempt, JudgedCapture } from './judged-capture.js';
import { readRepeatCommands } from './repeat-commands.js';

export interface Failure {
  /** The scenario's description. */
  description?: string;
  client?: ClientActivity;
  /** Only a capture that `run` made has one. */
  command?: string;
}

/** Returns a failure for each of the given attempts of one capture, in the same order. */
export async function readFailures(
  { source, scenarios }: JudgedCapture,
  attempts: JudgedAttempt[],
): Promise<Failure[]> {
  const activities = await readActivities(
    source,
    attempts.map(({ id }) => id),
  );
  const commands = readRepeatCommands(source.directory);
  return attempts.map(({ id, scenario = '' }) => ({
    description: scenarios.get(scenario)?.description,
    client: activities.get(id),
    command: commands.get(scenario),
  }));
}

export function failureDetails({ description, client, command }: Failure = {}): Detail[] {
  return [
    ...(description ? [{ title: 'Scenario', text: description }] : []),
    ...activityDetails(client),
    ...commandDetails(command),
  ];
}
