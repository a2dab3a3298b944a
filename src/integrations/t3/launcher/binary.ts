import { cached } from '../../package-cache.js';

export const T3_VERSION = '0.0.42';

export function cachedT3(say: (text: string) => void, signal?: AbortSignal): Promise<string> {
  const release = {
    name: `@t3code/t3-${process.platform}-${process.arch}`,
    version: T3_VERSION,
    executable: process.platform === 'win32' ? 't3.exe' : 't3',
    advice: 'give the command that starts a T3 server instead',
  };
  return cached(release, say, signal);
}
