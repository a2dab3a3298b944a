// The real client libraries that tests run against loopback mocks. They are too large to depend on.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { run } from './proxy.js';

/** The last major versions that run on Node 20. */
const dependencies = {
  '@ai-sdk/openai': '3.0.141',
  '@anthropic-ai/sdk': '1.25.0',
  '@google/genai': '2.31.0',
  '@modelcontextprotocol/sdk': '1.32.3',
  ai: '6.0.347',
  openai: '6.34.0',
};

/** They are installed together, because they share peer dependencies. */
async function install(cache, folder) {
  mkdirSync(cache, { recursive: true });
  const draft = mkdtempSync(join(cache, 'fetching-'));
  try {
    writeFileSync(join(draft, 'package.json'), JSON.stringify({ dependencies }));
    writeFileSync(join(draft, 'load.mjs'), 'export const load = (name) => import(name);\n');
    const flags = ['--prefix=.', '--ignore-scripts', '--no-audit', '--no-fund'];
    const { code, stderr } = await run('npm', ['install', ...flags], { cwd: draft });
    if (code !== 0) throw new Error(`cannot fetch the SDKs: ${stderr}`);
    if (!existsSync(folder)) renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/** Returns a function that imports one of the SDKs. The first call fetches them into the cache. */
export async function sdkLoader() {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'faultline');
  const hash = createHash('sha256').update(JSON.stringify(dependencies)).digest('hex');
  const folder = join(cache, `sdks-${hash.slice(0, 12)}`);
  if (!existsSync(folder)) await install(cache, folder);
  return (await import(pathToFileURL(join(folder, 'load.mjs')))).load;
}
