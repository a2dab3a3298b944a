import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

const executablePath =
  process.env.CHROMIUM ??
  process.env.PATH.split(delimiter)
    .flatMap((folder) =>
      ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)),
    )
    .find((file) => existsSync(file));

export function launchChromium() {
  const args = ['--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  return chromium.launch({ executablePath, args });
}

/** Starts one browser for a whole test file. Without Chromium the file is skipped, or fails in CI. */
export async function sharedBrowser(t) {
  if (!executablePath && !process.env.CI) {
    t.plan(0, 'no Chromium on the PATH; set CHROMIUM to run these tests');
    process.exit(0);
  }
  t.setTimeout(300_000);
  const browser = await launchChromium();
  t.teardown(() => browser.close());
  return browser;
}
