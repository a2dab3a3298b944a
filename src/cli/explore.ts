import { duration } from '../model/duration.js';
import { refuse } from '../rules/document.js';
import { explore } from '../explore/index.js';
import { runnerOptions, finishRun, count, flagValue, readSides, type ClientFlags } from './run.js';

export interface ExploreFlags extends ClientFlags {
  scenario?: string;
  depth: string;
  budget: string;
}

const shellQuote = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

export async function exploreCommand(flags: ExploreFlags): Promise<void> {
  const [side, another] = readSides(flags.side);
  if (!side || another) refuse(['--side: explore takes one side']);
  const depth = flagValue('--depth', count, flags.depth);
  const budgetMs = flagValue('--budget', duration, flags.budget);
  const options = await runnerOptions(flags);
  const repeatCommand = (rules: string, scenario: string): string => {
    const { driver, opencode, patience } = flags;
    const given = {
      driver,
      upstream: options.serve.upstream,
      opencode,
      patience,
      side: side.join('='),
      rules,
      scenario,
    };
    const words = Object.entries(given).flatMap(([flag, value]) =>
      value === undefined ? [] : [`--${flag}`, shellQuote(value)],
    );
    return `faultline run ${words.join(' ')}`;
  };
  finishRun(
    await explore({ ...options, side, scenario: flags.scenario, depth, budgetMs, repeatCommand }),
    options.signal,
  );
}
