import { settingsOf } from '../daemon/options.js';
import type { ClientSettings } from './settings.js';
import { shellLine } from './shell-words.js';
import type { RunnerOptions } from './side-runner.js';

type Flag = [name: string, values: string | number | undefined | readonly string[]];

/** The proxy never sends a URL's user, password or query, so a repeat does not need them. */
function withoutCredentials(upstream: string): string {
  return upstream.replace(/(?<=:\/\/)[^/?#]*@/, '').replace(/[?#].*/s, '');
}

function namedUpstreamFlags({ upstreams = {} }: RunnerOptions['serve']): Flag[] {
  return Object.entries(upstreams).flatMap(([name, upstream]): Flag[] => {
    const { url, profile: own, listen } = settingsOf(upstream);
    return [
      ['upstream', url && `${name}=${withoutCredentials(url)}`],
      ['profile', own && `${name}=${own}`],
      ['listen', listen ? `${name}=${listen}` : undefined],
    ];
  });
}

/**
 * The `faultline run` command that plays one scenario again with the same settings. `file` is a rule
 * file of findings to add. Paths stay as the user gave them, so it works from the same folder.
 */
export function repeatCommand(
  { command, sides, driver, patience, check, reset, opencode, agent }: ClientSettings,
  serve: RunnerOptions['serve'],
  scenario: string,
  file?: string,
): string {
  // A file of findings brings its profile, unless there are named upstreams.
  const hasNamedUpstreams = Object.keys(serve.upstreams ?? {}).length > 0;
  const driverName = typeof driver === 'function' ? 'PATH-TO-YOUR-DRIVER' : driver;
  const flags: Flag[] = [
    ['driver', driverName === 'command' ? undefined : driverName],
    ['upstream', serve.upstream && withoutCredentials(serve.upstream)],
    ...namedUpstreamFlags(serve),
    ['profile', file && !hasNamedUpstreams ? undefined : serve.profile],
    ['listen', serve.listen],
    ['forward-listen', serve.forwardListen],
    ['opencode', opencode],
    ['agent', agent],
    ['patience', patience],
    ['check', check],
    ['reset', reset],
    ['secret-env', serve.secretEnv],
    ['seed', serve.seed],
    ['side', sides?.map((side) => side.join('='))],
    ['rules', [...(serve.rules ?? []), ...(file ? [file] : [])]],
    ['scenario', scenario],
  ];
  const words = flags.flatMap(([name, values = []]) =>
    [values].flat().flatMap((value) => [`--${name}`, String(value)]),
  );
  if (serve.forward) words.unshift('--forward');
  return shellLine(['faultline', 'run', ...words, ...(command ? ['--', ...command] : [])]);
}
