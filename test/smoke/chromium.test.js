import t from 'tap';
import { proxyToMock } from '../support/proxy.js';
import { cell, htmlReport, pageOpener } from '../support/timeline.js';

const open = await pageOpener(t);

t.test('Chromium shows an injected fault on the live page and in the report', async (t) => {
  const { proxy } = await proxyToMock(t);
  const live = await open(t, proxy.control);
  const attempt = await proxy.client.attempt({ rules: ['fail-s2'] });
  await proxy.t3().resolve();
  await attempt.end();
  const injected = ({ page }) => cell(page, /HARNESS \/ injected.*503/).textContent();
  t.match(await injected(live), /^S2\*.*fail-s2/);
  t.strictSame(live.problems, []);

  await proxy.close();
  const report = await open(t, await htmlReport(proxy.capture));
  t.match(await injected(report), /^S2\*.*fail-s2/);
  t.strictSame(report.problems, []);
});
