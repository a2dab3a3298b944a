import t from 'tap';
import { sharedBrowser } from '../support/browser.js';
import { proxyTo } from '../support/proxy.js';
import { realOpenCode } from '../support/real.js';

const browser = await sharedBrowser(t);

t.test(
  'a browser paired with the real OpenCode posts with its cookie',
  { timeout: 280_000 },
  async (t) => {
    const { opencode } = await realOpenCode(t);

    async function pairAndPost(base) {
      const pairing = await fetch(`${base}/api/pair`, {
        method: 'POST',
        headers: opencode.headers,
      });
      const { code } = await pairing.json();
      const page = await browser.newPage();
      // OpenCode's own web app is not what is being tested.
      await page.route(`${base}/blank`, (route) =>
        route.fulfill({ contentType: 'text/html', body: '' }),
      );
      const post = async () => {
        await page.goto(`${base}/blank`);
        return page.evaluate(async () => {
          const headers = { 'content-type': 'application/json' };
          return (await fetch('/api/session', { method: 'POST', headers, body: '{}' })).status;
        });
      };
      const before = await post();
      await page.goto(`${base}/auth/connect/${code}`, { waitUntil: 'commit' });
      const stayed = new URL(page.url()).origin === base;
      const after = await post();
      await page.close();
      return { before, stayed, after };
    }

    const wanted = { before: 401, stayed: true, after: 200 };
    t.strictSame(await pairAndPost(opencode.url), wanted, 'with no proxy');
    for (const host of ['127.0.0.1', 'localhost']) {
      const proxy = await proxyTo(t, { url: opencode.url.replace('127.0.0.1', host) });
      t.strictSame(await pairAndPost(proxy.proxy), wanted, `through the proxy to ${host}`);
    }
  },
);
