// Reads `--upstream`, `--listen` and `--profile`. Each takes a plain value, or NAME=VALUE for one named
// upstream, and may be repeated.
import { existsSync } from 'node:fs';
import { type ServiceInput, type UpstreamInput } from '../daemon/options.js';
import { refuse } from '../rules/document.js';

export type UpstreamFlag = 'upstream' | 'listen' | 'profile';
type UpstreamOptions = Pick<ServiceInput, UpstreamFlag | 'upstreams'>;

const SETTINGS = { upstream: 'url', listen: 'listen', profile: 'profile' } as const;
const FLAGS = ['upstream', 'listen', 'profile'] as const;

/** A URL or a path can hold an `=` too, but only after a slash or a colon. */
const NAMED = /^([^=/:\\]*)=(.*)$/s;

/** A variable separates NAME=VALUE pairs with commas. A plain value may hold commas of its own. */
export function valuesInVariable(text: string | undefined): string[] | undefined {
  if (text === undefined) return undefined;
  return NAMED.test(text) ? text.split(/\s*,\s*/) : [text];
}

export function readUpstreamFlags(
  valuesOf: (flag: UpstreamFlag) => string[] | undefined,
  warn: (message: string) => void,
): UpstreamOptions {
  const plain: Partial<Record<UpstreamFlag, string>> = {};
  const named = new Map<string, Exclude<UpstreamInput, string>>();
  for (const flag of FLAGS) {
    for (const text of valuesOf(flag) ?? []) {
      const isFile = flag === 'profile' && existsSync(text);
      const [, name, value] = (!isFile && NAMED.exec(text)) || [];
      if (name === undefined) {
        if (flag === 'upstream' && (plain.upstream ?? text) !== text)
          warn('only the last --upstream is used; to use several, name each, as NAME=URL');
        plain[flag] = text;
        continue;
      }
      const settings = named.get(name) ?? {};
      if (SETTINGS[flag] in settings) refuse([`--${flag}: ${name} is given twice`]);
      named.set(name, { ...settings, [SETTINGS[flag]]: value });
    }
  }
  return { ...plain, upstreams: named.size > 0 ? Object.fromEntries(named) : undefined };
}

/** The flag that a problem in the `upstreams` option came from, such as `--listen model`. */
export function flagOfUpstream([, name, setting]: PropertyKey[]): string {
  return `--${FLAGS.find((flag) => SETTINGS[flag] === setting) ?? 'upstream'} ${String(name)}`;
}
