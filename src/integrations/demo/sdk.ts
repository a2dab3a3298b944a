import { pathToFileURL } from 'node:url';
import type * as Sdk from '@opencode/client';
import { cached } from '../package-cache.js';

export type Api = ReturnType<typeof Sdk.OpenCode.make>;
export type Connect = (baseUrl: string, headers: Record<string, string>) => Api;

/**
 * OpenCode's client library is larger than all of our dependencies together, so it is fetched on
 * first use. Only its types come from node_modules.
 */
export const SDK = {
  name: '@opencode/client',
  version: '2.3.0',
  executable: 'dist/promise/index.js',
  advice: "the demo's client is built on it, and needs npm and its registry once",
};

function withResolvers(): object {
  const settlers = {};
  const promise = new Promise((resolve, reject) => Object.assign(settlers, { resolve, reject }));
  return { promise, ...settlers };
}

/** Loads OpenCode's client library from the user's cache. */
export async function loadSdk(say: (text: string) => void, signal?: AbortSignal): Promise<Connect> {
  const entry = pathToFileURL(await cached(SDK, say, signal));
  // The library's event stream calls `Promise.withResolvers`, which Node 20 lacks.
  if (!('withResolvers' in Promise)) Object.assign(Promise, { withResolvers });
  const { OpenCode } = (await import(entry.href)) as typeof Sdk;
  return (baseUrl, headers) => OpenCode.make({ baseUrl, headers });
}
