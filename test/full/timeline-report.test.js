import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import t from 'tap';
import { captureFile, cli, proxyTo, scratch } from '../support/proxy.js';
import { httpUpstream, sendJson } from '../support/servers.js';
import { cell, detail, filtered, htmlReport, names, pageOpener } from '../support/timeline.js';
import { stage } from '../support/turns.js';

const open = await pageOpener(t);
const attempts = (page) => page.locator('.cell:has(.verdict) strong').allTextContents();
const isCut = (locator) => locator.evaluate((part) => part.scrollWidth > part.clientWidth);

const captures = [];
t.before(async () => {
  for (const [name, lost, cold] of [
    ['before', 'S P:greet event:session.execution.started', 'S P'],
    ['after', 'S M S P:greet', 'S P'],
  ]) {
    const { proxy, play } = await stage(t, { name });
    await play('R04', name, cold, { id: `cold-${name}`, cold: [[]] });
    await play('R09', name, lost, {
      id: `lost-${name}`,
      text: `$greet then echo $HOME${' and so on'.repeat(20)}`,
    });
    await proxy.close();
    captures.push(proxy.capture);
  }
  t.context.url = await htmlReport(...captures);
});
const report = async (subtest, width = 1400, hash = '') =>
  (await open(subtest, t.context.url + hash, { viewport: { width, height: 800 } })).page;

t.test('one 500 among 200 requests is counted, marked and found', async (t) => {
  const long = `/${'deep/'.repeat(60)}the-end`;
  const upstream = await httpUpstream(t, ({ url }, response) =>
    sendJson(response, {}, url.startsWith(long) ? 500 : 200),
  );
  const proxy = await proxyTo(t, upstream);
  for (let n = 0; n < 200; n++)
    await (await fetch(proxy.proxy + (n === 150 ? `${long}?page=2` : `/item/${n}`))).text();
  for (const url of [proxy.control, await htmlReport(proxy.capture)]) {
    const { page } = await open(t, url);
    const look = () =>
      page.locator('.bar').evaluate((bar) => getComputedStyle(bar).backgroundColor);
    await page.getByLabel('Failures (1)').waitFor();
    t.strictSame(await filtered(page, 'path:/item/199 status:2xx'), ['GET /item/199']);
    const usual = await look();
    for (const words of ['500', 'status:500', 'status:5xx', 'path:the-end'])
      t.match((await filtered(page, words)).join('|'), /^GET [^|]*the-end\?page=2$/, words);
    await filtered(page, '');
    await page.getByLabel('Failures').check();
    t.not(await look(), usual);
    const [room, path] = await Promise.all(
      ['.path', '.path bdo'].map((part) => page.locator(part).boundingBox()),
    );
    t.ok(
      path.x < room.x && Math.abs(path.x + path.width - room.x - room.width) < 1,
      'its end shows',
    );
    t.match(await cell(page, '✕ 500').getAttribute('title'), `GET ${long}?page=2`);
  }
});

t.test("a filter keeps a row's sides together", async (t) => {
  const page = await report(t);
  for (const words of ['rule:fail-s2', 'label:s2', 'injected', 'status:503']) {
    t.strictSame(await filtered(page, words), ['S2*'], words);
    t.strictSame(await attempts(page), ['lost-before', 'lost-after']);
  }
  t.strictSame(await filtered(page, 'kind:turn-start'), ['session.execution.started (turn-start)']);
  t.equal((await filtered(page, 'fact:other')).length, 2, 'the two lists that hold it');
  for (const words of ['reet', '(', '\\', '.*'])
    t.strictSame(await filtered(page, words), [], `${words} is plain text, at a word's start`);
  await filtered(page, 'not PASS');
  t.strictSame(await attempts(page), ['cold-before', 'cold-after']);
  await filtered(page, '');
  await page.getByLabel('Not PASS (1)').check();
  t.strictSame(await page.locator('.verdict').allTextContents(), ['PASS', 'FAIL']);
  t.equal((await names(page)).length, 4, 'both sides whole');
  await page.getByLabel('Not PASS').uncheck();
  await page.getByLabel('Injected (1)').check();
  t.strictSame(await names(page), ['S2*']);
});

for (const width of [400, 1024]) {
  t.test(
    `at ${width} px an injected step has its name, and keys reach the after side`,
    async (t) => {
      const page = await report(t, width);
      await filtered(page, 'R09');
      await page.getByRole('grid').focus();
      for (const key of ['ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowRight'])
        await page.keyboard.press(key);
      const picked = page.getByRole('gridcell', { selected: true });
      t.match(await picked.textContent(), 'lost-after');
      for (let n = 0; n < 4; n++) await page.keyboard.press('ArrowDown');
      t.match(await picked.textContent(), /^S2\*HARNESS/);
      for (const part of [picked.locator('.head'), picked.locator('.tag')]) {
        const box = await part.boundingBox();
        t.ok(box.width > 15 && box.x + box.width < width && !(await isCut(part)));
      }
      for (const part of ['html', '#grid']) t.notOk(await isCut(page.locator(part)), part);
      const untitled = await page
        .locator('.cell *')
        .evaluateAll((parts) =>
          parts
            .filter((part) => part.children.length === 0 && part.scrollWidth > part.clientWidth)
            .map((part) => part.closest('[title]')?.title.includes(part.textContent.trim())),
        );
      t.strictSame(new Set(untitled), new Set([true]), 'all cut text has a tooltip');
    },
  );
}

t.test('a click buries no warning, and each record opens at its top', async (t) => {
  const page = await report(t);
  await cell(page, 'lost-after').click();
  const overview = await page.locator('#overview').boundingBox();
  for (const name of ['Warnings', 'Evidence still owed']) {
    await page.getByRole('button', { name: new RegExp(`^${name} \\(\\d+\\)`) }).click();
    const { y } = await page.getByRole('heading', { name }).boundingBox();
    t.ok(y >= overview.y - 1 && y < overview.y + overview.height && y < 800, name);
  }
  const pane = page.locator('#detail');
  t.ok(await pane.evaluate((part) => ((part.scrollTop = 200), part.scrollTop > 0)));
  await cell(page, 'S2*HARNESS').click();
  t.equal(await pane.evaluate((part) => part.scrollTop), 0);
});

t.test('a link opens its row, though it is a folded event', async (t) => {
  const page = await report(t);
  await filtered(page, 'kind:turn-start');
  await cell(page, 'turn-start').click();
  const hash = await page.getByRole('link', { name: 'Link to this row' }).getAttribute('href');
  t.equal(new URL(page.url()).hash, hash);
  const shared = await report(t, 400, hash);
  t.match(await shared.getByRole('gridcell', { selected: true }).textContent(), 'turn-start');
  t.equal(await detail(shared), await detail(page));
  await shared.goto(shared.url().replace(/L\d+$/, 'L9999'));
  t.match(await shared.getByRole('alert').textContent(), 'before.ndjson:L9999, which is not a row');
});

t.test('a withheld attempt is no PASS', async (t) => {
  const out = scratch();
  await cli(['publish', captures[0], '--out', out, '--attempt', 'lost-before']);
  const { page } = await open(t, await htmlReport(out));
  t.match(
    await cell(page, 'cold-before').textContent(),
    /^WITHHELD.*claims PASS, which cannot be checked/,
  );
  await filtered(page, 'not pass');
  t.strictSame(await attempts(page), ['cold-before']);
});

t.test('a call on stdio is drawn by its method, and a kept file as a file', async (t) => {
  const proxy = await proxyTo(t, await httpUpstream(t));
  await proxy.client.note({ name: 'first' });
  const [start] = proxy.records('run.start');
  const ended = {
    type: 'response',
    outcome: 'complete',
    origin: 'native',
    injected: false,
    durationMs: 2,
  };
  const call = { type: 'request', transport: 'stdio', direction: 'to-upstream', url: '' };
  const lines = [
    { ...call, exchange: 1, rpcId: 1, method: 'fs/read' },
    { ...ended, exchange: 1 },
    { ...call, exchange: 2, rpcId: 2, method: 'fs/write' },
    { ...ended, exchange: 2, rpcError: { code: -32603, message: 'disk full' } },
    {
      type: 'note',
      name: 'test-log',
      file: { path: 'files/test-log', bytes: 1, sha256: '0'.repeat(64) },
    },
  ].map((line, at) => ({ seq: at + 2, time: start.time, t: at, ...line }));
  const folder = scratch({ 'capture.ndjson': `${JSON.stringify(start)}\n` });
  for (const line of lines) appendFileSync(captureFile(folder), `${JSON.stringify(line)}\n`);
  const { page } = await open(t, await htmlReport(folder));
  t.strictSame(await names(page), ['fs/read', 'fs/write', 'file: test-log']);
  await cell(page, 'test-log').click();
  t.match(await detail(page), "capture's folder as files/test-log");
  await page.getByLabel('Failures (1)').check();
  t.strictSame(await page.locator('.failed .caption').allTextContents(), [
    '✕ error -32603, 2.0 ms',
  ]);
});

t.test('what differs between the sides is on the page without a click', async (t) => {
  const shop = (file) => fileURLToPath(new URL(`../../examples/shop/${file}`, import.meta.url));
  const folder = scratch();
  const sides = ['--side', 'before=new-key', '--side', 'after=same-key'];
  const files = ['--profile', shop('shop.yaml'), '--driver', shop('driver.js')];
  await cli(['run', ...files, ...sides, '--captures', folder]);
  const written = (name) =>
    join(
      folder,
      readdirSync(folder, { recursive: true }).find((path) => path.endsWith(name)),
    );
  const [, changes] = /^- lost-reply: (.*)/m.exec(readFileSync(written('report.md'), 'utf8'));
  for (const width of [400, 1280]) {
    const url = pathToFileURL(written('report.html')).href;
    const { page } = await open(t, url, { viewport: { width, height: 1200 } });
    t.equal((await page.locator('.change .sentence').allTextContents()).join('; '), changes);
    t.match(await page.locator('.reason').textContent(), 'has "k-2", not "k-1", as its key');
    t.strictSame(
      (await names(page)).filter((name) => name.startsWith('charge ')),
      ['charge key="k-2"', 'charge key="k-1"'],
    );
    t.match(await page.locator('#grid').textContent(), 'completed: Paid for o-1 with charge ch-2');
    const cut = await page
      .locator('.sentence')
      .evaluateAll(
        (parts) =>
          parts.filter(
            (part) => part.scrollWidth > part.clientWidth || part.scrollHeight > part.clientHeight,
          ).length,
      );
    t.equal(cut, 0, `no sentence is cut at ${width} px`);
  }
});

t.test('closing the details returns the focus to the same row', async (t) => {
  for (const width of [400, 1280]) {
    const page = await report(t, width);
    await filtered(page, 'R09');
    const selected = page.locator('#grid:focus [aria-selected="true"]');
    const closeButton = page.getByRole('button', { name: 'Close' });
    await cell(page, 'lost-after').click();
    for (const close of [
      () => closeButton.click(),
      () => closeButton.press('Escape'),
      () => page.keyboard.press('Escape'),
    ]) {
      await close();
      t.equal(await closeButton.count(), 0);
      t.match(await selected.textContent(), 'lost-after');
      await page.keyboard.press('Enter');
    }
    await filtered(page, 'absent');
    await page.getByRole('button', { name: 'Show everything' }).press('Enter');
    t.equal(await page.locator('#grid:focus').count(), 1);
  }
});

t.test("a row's link is copied, or shown if the browser refuses", async (t) => {
  const { page } = await open(t, t.parent.context.url, {
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  const link = page.getByRole('link', { name: 'Copy link to this row' });
  await cell(page, 'lost-after').click();
  await link.click();
  await page.getByText('Copied').waitFor();
  t.match(page.url(), /#at=after\.ndjson:L\d+$/);
  t.equal(await page.evaluate(() => navigator.clipboard.readText()), page.url());

  await page.evaluate(() => delete Navigator.prototype.clipboard);
  await link.click();
  t.match(await page.getByRole('alert').textContent(), `The link is ${page.url()}`);
});
