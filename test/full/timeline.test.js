import t from 'tap';
import { proxyToMock } from '../support/proxy.js';
import { wired } from '../support/taps.js';
import { cell, htmlReport, names, pageOpener } from '../support/timeline.js';
import { stage } from '../support/turns.js';

const HOSTILE =
  '$greet </script><script>window.ran = 1</script> | <img src=x onerror="window.ran = 1">';
const open = await pageOpener(t);

t.test('the live page shows a race as it happens', async (t) => {
  const { proxy } = await proxyToMock(t);
  const { page, problems } = await open(t, proxy.control);
  const scenario = { id: 'own', rules: ['gate-m', 'fail-s2'], expect: { only: [] } };
  const attempt = await proxy.client.attempt({ id: 'race', scenario });
  const turn = proxy.t3().resolve(HOSTILE);
  await page.getByText('fail-s2 (race), fired 0').waitFor();
  await page.getByRole('button', { name: 'Release' }).click();
  await turn;
  const { steps } = await attempt.end();
  await page.locator('.verdict', { hasText: 'FAIL' }).waitFor();

  const injected = page.getByRole('gridcell').filter({ hasText: 'HARNESS / injected' });
  t.match(await injected.allTextContents(), [/^M\*.*gate-m/, /^S2\*.*fail-s2.*503/]);
  t.match(
    await injected
      .last()
      .locator('.bar')
      .evaluate((bar) => getComputedStyle(bar).backgroundImage),
    'gradient',
  );
  await injected.last().click();
  t.match(
    await page.locator('#detail').textContent(),
    `capture.ndjson:L${steps[2].responseLine} response`,
  );
  await page.keyboard.press('ArrowDown');
  t.match(await page.locator('#detail').textContent(), '</script><script>window.ran');
  t.same([await page.evaluate(() => window.ran), problems], [undefined, []]);

  await proxy.client.nextRun('next');
  await page.getByText('Live: next.ndjson').waitFor();
});

t.test('the live page works where a token is in force', async (t) => {
  const { proxy } = await proxyToMock(t, { token: 'open-sesame' });
  await proxy.client.note({ name: 'behind-the-token' });
  const { page } = await open(t, proxy.control);
  await page.getByLabel('Control token').fill('wrong');
  await page.keyboard.press('Enter');
  await page.getByText('That token was refused').waitFor();
  t.notMatch(await page.content(), 'behind-the-token');
  await page.getByLabel('Control token').fill('open-sesame');
  await page.keyboard.press('Enter');
  await page.getByText('note: behind-the-token').waitFor();

  const linked = (await open(t, `${proxy.control}/#token=open-sesame`)).page;
  await linked.getByText('note: behind-the-token').waitFor();
  t.notMatch(linked.url(), 'sesame');
});

t.test('the report is one offline file, before beside after, in light and dark', async (t) => {
  const captures = [];
  for (const [name, script] of [
    ['before', 'S P:greet event:one'],
    ['after', 'S M S P:greet'],
  ]) {
    const { proxy, play } = await stage(t, { name, meta: { model: HOSTILE } });
    await play('R09', name, script, { text: `$greet then echo $HOME ${HOSTILE}` });
    await proxy.close();
    captures.push(proxy.capture);
  }
  const url = await htmlReport(...captures);
  const backgrounds = new Set();
  for (const colorScheme of ['light', 'dark']) {
    const { page, problems } = await open(t, url, { colorScheme, offline: true });
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    t.match(await page.getByRole('row').nth(2).getByRole('gridcell').allTextContents(), [
      /^PASS.*before/,
      /^PASS.*after.*S2\*:error/,
    ]);
    t.match(await page.locator('#overview').textContent(), HOSTILE);

    await page.getByLabel('Not PASS').focus();
    for (const key of ['Tab', 'ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowRight'])
      await page.keyboard.press(key);
    t.match(await page.locator('#detail').textContent(), /^after\.ndjson:L\d+-L\d+/);
    for (const key of [
      'ArrowLeft',
      'ArrowDown',
      'ArrowDown',
      'ArrowDown',
      'ArrowDown',
      'Enter',
      'ArrowDown',
    ])
      await page.keyboard.press(key);
    t.match(await page.locator('#detail').textContent(), '"event": "one"');
    t.same([await page.evaluate(() => window.ran), problems], [undefined, []]);
  }
  t.equal(backgrounds.size, 2);
});

t.test('with 100,000 records, only the rows in view are drawn', async (t) => {
  const { proxy, upstream } = await proxyToMock(t);
  await fetch(`${proxy.proxy}/api/event`).then(
    ({ body }) => void body.pipeTo(new WritableStream()).catch(() => {}),
  );
  upstream.write(`${'data: {"type":"tick"}\n\n'.repeat(99_998)}data: {"type":"last"}\n\n`);
  await proxy.wait({ type: 'message', event: 'last', timeout: '60s' });
  for (const url of [proxy.control, await htmlReport(proxy.capture)]) {
    const { page } = await open(t, url);
    await page.getByText('100000 events').click();
    await page.keyboard.press('End');
    t.match(await page.locator('#detail').textContent(), '"event": "last"');
    t.ok((await page.getByRole('row').count()) < 100);
  }
});

t.test(
  "a notification's row has its fault and release, and is there while it is held",
  async (t) => {
    const { proxy, agent } = await wired(t);
    await proxy.arm({ id: 'gate', match: { event: 'note' }, action: 'hold-until-released' });
    await proxy.arm({ id: 'edit', match: { message: {} }, action: 'patch', patch: {} });
    const { page, problems } = await open(t, proxy.control);
    agent.says.write('not JSON\n{"method":"note"}\n');
    await cell(page, 'edit skipped: the message is not JSON').waitFor();
    await cell(page, 'gate: hold-until-released').click();
    await proxy.client.release();
    const headings = page.locator('#detail h2');
    await headings.nth(2).waitFor();
    t.strictSame(
      (await headings.allTextContents()).map((heading) => heading.split(' ')[1]),
      ['fault', 'release', 'message'],
    );
    t.strictSame([await names(page), problems], [['message', 'note*'], []]);
  },
);
