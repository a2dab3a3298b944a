import { explore } from '../explore/index.js';
import { progressView } from './progress-bar.js';
import { withClient, type ClientFlags } from './run.js';
import { showStatus } from './terminal.js';

export interface ExploreFlags extends ClientFlags {
  scenario?: string;
  depth: string;
  budget: string;
  faults?: 'all';
  shard?: string;
}

export function exploreCommand(command: string[], flags: ExploreFlags): Promise<void> {
  const { scenario, depth, budget, faults, shard } = flags;
  return withClient(command, flags, (client, host) =>
    explore(
      { ...client, scenario, depth, budget, faults, shard, onProgress: progressView() },
      host,
    ).finally(() => showStatus('')),
  );
}
