import { settingsOf } from '../daemon/options.js';
import type { ClientSettings } from '../runner/settings.js';
import { shellLine } from '../runner/shell-words.js';
import type { RunnerOptions } from '../runner/side-runner.js';

type Flag = [name: string, values: string | number | undefined | readonly string[]];

/** The proxy never sends a URL's user, password or query, so a repeat does not need them. */
function withoutCredentials(upstream: string): string {
  return upstream.replace(/(?<=:\/\/)[^/?#]*@/, '').replace(/[?#].*/s, '');
}

/** With named upstreams, the scenarios' file names no profile, so the flags must. */
function namedUpstreamFlags({ upstreams = {}, profile }: RunnerOptions['serve']): Flag[] {
  const flags = Object.entries(upstreams).flatMap(([name, upstream]): Flag[] => {
    const { url, profile: own, listen } = settingsOf(upstream);
    return [
      ['upstream', url && `${name}=${withoutCredentials(url)}`],
      ['profile', own && `${name}=${own}`],
      ['listen', listen ? `${name}=${listen}` : undefined],
    ];
  });
  return flags.length > 0 ? [...flags, ['profile', profile]] : [];
}

/**
 * The `faultline run` command that plays one scenario of `file` as the search played it. Paths stay
 * as the user gave them, so it works from the folder in which `explore` ran.
 */
export function repeatCommand(
  { command, sides, driver, patience, check, reset, opencode }: ClientSettings,
  serve: RunnerOptions['serve'],
  file: string,
  scenario: string,
): string {
  const driverName = typeof driver === 'function' ? 'PATH-TO-YOUR-DRIVER' : driver;
  const flags: Flag[] = [
    ['driver', driverName === 'command' ? undefined : driverName],
    ['upstream', serve.upstream && withoutCredentials(serve.upstream)],
    ...namedUpstreamFlags(serve),
    ['listen', serve.listen],
    ['opencode', opencode],
    ['patience', patience],
    ['check', check],
    ['reset', reset],
    ['secret-env', serve.secretEnv],
    ['seed', serve.seed],
    ['side', sides?.map((side) => side.join('='))],
    ['rules', [...(serve.rules ?? []), file]],
    ['scenario', scenario],
  ];
  const words = flags.flatMap(([name, values = []]) =>
    [values].flat().flatMap((value) => [`--${name}`, String(value)]),
  );
  return shellLine(['faultline', 'run', ...words, ...(command ? ['--', ...command] : [])]);
}
