import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { sharedBrowser } from './browser.js';
import { cli, scratch } from './proxy.js';

/** Returns a function that opens a page. `problems` collects uncaught errors and requests to other sites. */
export async function pageOpener(root) {
  const browser = await sharedBrowser(root);
  return async (t, url, options) => {
    const context = await browser.newContext({
      viewport: { width: 1400, height: 700 },
      ...options,
    });
    const page = await context.newPage();
    const problems = [];
    const base = url.startsWith('file:') ? url.split('#')[0] : new URL(url).origin;
    page.on('pageerror', (error) => problems.push(error.message));
    page.on('request', (request) => request.url().startsWith(base) || problems.push(request.url()));
    t.teardown(() => context.close());
    await page.goto(url);
    return { page, problems };
  };
}

export async function htmlReport(...captures) {
  const out = join(scratch(), 'report.html');
  await cli(['report', ...captures, '--format', 'html', '--out', out]);
  return pathToFileURL(out).href;
}

/** The names of the calls, messages and notes that are drawn. */
export const names = (page) => page.locator('.what').allTextContents();

export const cell = (page, hasText) => page.getByRole('gridcell').filter({ hasText });

export const detail = (page) => page.locator('#detail').textContent();

export async function filtered(page, text) {
  await page.getByLabel('Filter').fill(text);
  return names(page);
}
