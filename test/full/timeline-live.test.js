import t from 'tap';
import { openStream } from '../support/clients.js';
import { proxyTo, proxyToMock } from '../support/proxy.js';
import { cell, detail, pageOpener } from '../support/timeline.js';

const open = await pageOpener(t);
const press = (page, name) => page.getByRole('button', { name, exact: true }).click();

t.test('a new run is announced, and nothing of the old one stays', async (t) => {
  const { proxy, upstream } = await proxyToMock(t);
  const { page, problems } = await open(t, proxy.control);
  async function replaceRun(current, replace) {
    await current.client.note({ name: 'old' });
    await cell(page, 'note: old').click();
    const link = page.url();
    const next = await replace();
    await next.client.note({ name: 'new' });
    const { run } = await next.client.status();
    await cell(page, 'note: new').waitFor();
    t.match(await page.getByRole('alert').textContent(), `A new run began: ${run}`);
    t.match(await page.getByRole('status').textContent(), `run ${run}`);
    t.notMatch(await detail(page), 'ndjson');
    t.equal(await cell(page, 'note: old').count(), 0);
    await page.goto(link);
    await page.getByText(/The link is to run .*, which is over/).waitFor();
    t.notMatch(await detail(page), 'ndjson', 'its link picks no line of the new run');
  }
  await replaceRun(proxy, () => proxy.client.nextRun('capture').then(() => proxy));
  await proxy.client.nextRun('third');
  await page.getByText('Live: third.ndjson').waitFor();
  await replaceRun(proxy, async () => {
    await proxy.close();
    return proxyTo(t, upstream, { control: new URL(proxy.control).port });
  });
  t.strictSame(problems, []);
});

t.test('an odd token is refused like any other, and leaves the field', async (t) => {
  const token = 'open+%&sesame';
  const { proxy } = await proxyToMock(t, { token });
  const { page, problems } = await open(t, `${proxy.control}/#token=%E2%80`);
  const field = page.getByLabel('Control token');
  await page.getByText('That token was refused').waitFor();
  t.match(await page.locator('#empty').textContent(), /^The timeline is locked/);
  for (const [wrong, answer] of [
    ['wrong', /refused\.$/],
    ['“open”', /refused.*curly quotes/],
  ]) {
    await field.fill(wrong);
    await field.press('Enter');
    await page.getByText(answer).waitFor();
    t.equal(await field.inputValue(), '');
  }
  await page.reload();
  await field.waitFor();
  await page.goto(`${proxy.control}/#token=${token}`);
  await page.getByText('Live: capture.ndjson').waitFor();
  t.strictSame(problems, []);
});

t.test('the empty page says what to do, and a filter with no match says that', async (t) => {
  const { proxy } = await proxyToMock(t);
  const { page } = await open(t, proxy.control);
  await page.getByText(`Point your client at ${proxy.proxy}`).waitFor();
  await proxy.client.note({ name: 'first' });
  await cell(page, 'note: first').waitFor();
  await page.getByLabel('Filter').fill('absent');
  t.match(await page.locator('#empty').textContent(), /^Nothing matches the filter/);
  await press(page, 'Show everything');
  t.ok(await cell(page, 'note: first').isVisible());
});

t.test('Release frees one held event, and a second click frees no other', async (t) => {
  const { proxy, upstream } = await proxyToMock(t);
  const stream = await openStream(proxy.proxy);
  await proxy.arm({ match: { event: 'held' }, action: 'hold-until-released', overtake: true });
  for (const mark of ['one', 'two', 'three']) upstream.event('held', 's', { mark });
  const { page } = await open(t, proxy.control);
  const buttons = page.getByRole('button', { name: 'Release' });
  await buttons.nth(2).waitFor();
  const [first, second, third] = (await proxy.client.holds()).map(({ line }) => line);
  const places = [await buttons.nth(1).boundingBox(), await buttons.nth(2).boundingBox()];
  await buttons.nth(1).click();
  await stream.until('two');
  await page.getByRole('button', { name: 'Done' }).waitFor();
  t.strictSame(await buttons.last().boundingBox(), places[1]);
  await page.mouse.click(places[0].x + 5, places[0].y + 5);
  await page.mouse.move(0, 0);
  await page.getByText(`(L${second})`).waitFor({ state: 'detached' });
  t.strictSame(
    (await proxy.client.holds()).map(({ line }) => line),
    [first, third],
  );
  t.equal(await proxy.client.release({ line: second }), 0);
});

t.test('a timeout hold is listed and grows, and its record gains the response', async (t) => {
  const { proxy } = await proxyToMock(t);
  await proxy.arm({ match: { path: '/slow' }, action: 'hold-until-timeout' });
  const { page } = await open(t, proxy.control);
  const giveUp = new AbortController();
  fetch(`${proxy.proxy}/slow`, { signal: giveUp.signal }).catch(() => {});
  await page.locator('#holds', { hasText: 'hold-until-timeout' }).waitFor();
  t.equal(await page.locator('#holds button').count(), 0);
  t.strictSame(await proxy.client.holds(), []);
  t.strictSame(
    (await proxy.client.status()).holds.map(({ releasable }) => releasable),
    [false],
  );

  await page.waitForFunction(() => {
    const { width } = document.querySelector('.open .bar')?.getBoundingClientRect() ?? {};
    const hasGrown = width > window.lastWidth;
    window.lastWidth = width;
    return hasGrown;
  });
  await cell(page, '/slow').click();
  t.notMatch(await detail(page), 'client-abort');
  giveUp.abort();
  await page.locator('#detail', { hasText: '"outcome": "client-abort"' }).waitFor();
  await page.locator('#holds', { hasText: 'None.' }).waitFor();
});

t.test('seven tabs all stay live, and no hold outlives the proxy', async (t) => {
  const { proxy } = await proxyToMock(t);
  await proxy.arm({ match: { path: '/gated' }, action: 'hold-until-released' });
  const tabs = [(await open(t, proxy.control)).page];
  while (tabs.length < 7) {
    tabs.push(await tabs[0].context().newPage());
    await tabs.at(-1).goto(proxy.control);
  }
  const everywhere = (find, state) => Promise.all(tabs.map((tab) => find(tab).waitFor({ state })));
  const release = (tab) => tab.locator('#holds button');
  const reply = fetch(`${proxy.proxy}/gated`);
  await everywhere(release);
  await release(tabs[6]).click();
  t.equal((await reply).status, 200);
  await everywhere((tab) => cell(tab, /gated.*r: 200/));

  fetch(`${proxy.proxy}/gated`).catch(() => {});
  await everywhere((tab) => tab.getByRole('button', { name: 'Release' }));
  await proxy.close();
  await everywhere((tab) => tab.getByText('The proxy is not answering'));
  for (const tab of tabs) t.equal(await release(tab).count(), 0);
});

t.test('a rule is armed, and an attempt opened and ended, from the page', async (t) => {
  const { proxy } = await proxyToMock(t);
  const { page, problems } = await open(t, proxy.control, {
    viewport: { width: 400, height: 800 },
  });
  await page.getByLabel('Rule', { exact: true }).selectOption('fail-m');
  await press(page, 'Arm');
  await page.getByText('fail-m (all traffic), fired 0').waitFor();
  await press(page, 'Disarm');
  await proxy.wait({ type: 'rule.disarmed', rule: 'fail-m' });

  await page.getByLabel('Scenario').selectOption('R04');
  await page.getByLabel('Side').selectOption('after');
  await press(page, 'Open attempt');
  const { attempt, side, scenario } = await proxy.wait({ type: 'attempt.start' });
  t.strictSame([scenario.id, side], ['R04', 'after']);
  await page.getByLabel('Applies to').selectOption(attempt);
  await press(page, 'Arm');
  await proxy.wait({ type: 'rule.armed', rule: 'fail-m', attempt });
  await press(page, 'Open attempt');
  t.match(await page.getByRole('alert').textContent(), new RegExp(`did not work: .*${attempt}`));
  await press(page, 'End');
  await page.locator('.verdict', { hasText: 'INSUFFICIENT' }).waitFor();

  await cell(page, attempt).click();
  const shared = (await open(t, page.url())).page;
  await shared.locator('#detail', { hasText: 'attempt.end' }).waitFor();
  t.strictSame(problems, []);
});

const focusedId = (page) => page.evaluate(() => document.activeElement.id);
const hasFocus = (page, id) => page.waitForFunction((id) => document.activeElement.id === id, id);

t.test(
  'after a restart with a new token, the old rows go and the page keeps polling',
  async (t) => {
    const { proxy, upstream } = await proxyToMock(t, { token: 'first-token' });
    const control = new URL(proxy.control).port;
    await proxy.client.note({ name: 'old' });
    const { run } = await proxy.client.status();
    const { page, problems } = await open(t, `${proxy.control}/#token=first-token`);
    await cell(page, 'note: old').click();
    await proxy.close();

    const second = await proxyTo(t, upstream, { control, token: 'second-token' });
    await page.getByText('The proxy has restarted, and needs its new control token').waitFor();
    t.match(await page.getByRole('alert').textContent(), `Run ${run} is over`);
    t.notMatch(await page.locator('main').textContent(), /note: old|"old"/);
    await hasFocus(page, 'token');
    await page.keyboard.type('second-token');
    await page.keyboard.press('Enter');
    await page.getByText('No traffic yet').waitFor();
    await hasFocus(page, 'empty');
    await second.client.note({ name: 'second' });
    await hasFocus(page, 'grid');
    await second.close();

    const third = await proxyTo(t, upstream, { control, token: 'third-token' });
    await page.getByLabel('Control token').waitFor();
    await third.close();
    await page.getByText('The proxy is not answering').waitFor();
    const unlocked = await proxyTo(t, upstream, { control });
    await unlocked.client.note({ name: 'needs-no-token' });
    await cell(page, 'note: needs-no-token').waitFor();
    t.notOk(await page.getByLabel('Control token').isVisible());
    t.strictSame(problems, []);
  },
);

t.test('the menus describe their choices, and every attempt ends with a reason', async (t) => {
  const { proxy } = await proxyToMock(t);
  const [first] = await proxy.client.scenarios();
  const { page } = await open(t, proxy.control);
  await press(page, 'Open attempt');
  t.equal((await proxy.wait({ type: 'attempt.start' })).scenario.id, first.id);
  t.match(await page.locator('#begin-hint').textContent(), first.description);
  t.match(await page.locator('#begin-scenario').textContent(), `${first.id}: ${first.description}`);
  t.match(
    await page.locator('#arm-rule').textContent(),
    'fail-s1: The first skill read gets a 503',
  );
  await press(page, 'End');
  const { verdict } = (await proxy.wait({ type: 'attempt.end' })).summary;
  await cell(page, `Reason${verdict.reasons[0]}`).waitFor();

  await page.getByLabel('Scenario').selectOption('');
  t.match(await page.locator('#begin-hint').textContent(), 'no verdict');
  await press(page, 'Open attempt');
  await press(page, 'End');
  await page.locator('.verdict', { hasText: 'NO VERDICT' }).waitFor();
  t.ok(await cell(page, 'has no scenario').isVisible());
});

t.test('a double click acts once, and a failure clears when its cause ends', async (t) => {
  const { proxy } = await proxyToMock(t);
  const { page } = await open(t, proxy.control);
  let posts = 0;
  page.on('request', (request) => (posts += Number(request.method() === 'POST')));
  await page.getByRole('button', { name: 'Open attempt' }).dblclick({ delay: 40 });
  await page.locator('#attempts button').waitFor();
  t.equal(posts, 1);
  t.notOk(await page.locator('#notice').isVisible());

  await press(page, 'Open attempt');
  await page.getByText('That did not work').waitFor();
  await page.getByRole('button', { name: 'Dismiss' }).press('Enter');
  t.equal(await focusedId(page), 'grid');

  await press(page, 'Open attempt');
  await page.getByText('That did not work').waitFor();
  const { attempt } = await proxy.wait({ type: 'attempt.start' });
  await proxy.api('POST', `/attempts/${attempt}/end`);
  await page.locator('#notice').waitFor({ state: 'hidden' });
});
