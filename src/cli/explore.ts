import { duration } from '../model/duration.js';
import { refuse } from '../rules/document.js';
import { explore } from '../explore/index.js';
import { count, flagValue, readSides, withRunner, type ClientFlags } from './run.js';

export interface ExploreFlags extends ClientFlags {
  scenario?: string;
  depth: string;
  budget: string;
}

const shellQuote = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

/** The `faultline run` command line with these flags. An undefined one is left out. */
function runCommandLine(flags: Record<string, string | undefined>): string {
  const words = Object.entries(flags).flatMap(([flag, value]) =>
    value === undefined ? [] : [`--${flag}`, shellQuote(value)],
  );
  return `faultline run ${words.join(' ')}`;
}

export async function exploreCommand(flags: ExploreFlags): Promise<void> {
  const [side, another] = readSides(flags.side);
  if (!side || another) refuse(['--side: explore takes one side']);
  const depth = flagValue('--depth', count, flags.depth);
  const budgetMs = flagValue('--budget', duration, flags.budget);
  const { driver, opencode, patience } = flags;
  await withRunner(flags, (options) => {
    const { upstream } = options.serve;
    const repeatCommand = (rules: string, scenario: string): string =>
      runCommandLine({
        driver,
        upstream,
        opencode,
        patience,
        side: side.join('='),
        rules,
        scenario,
      });
    return explore({ ...options, side, scenario: flags.scenario, depth, budgetMs, repeatCommand });
  });
}
