// The report on a real search: in each format, over shards, and in the real Chromium.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { faultline } from '../support/planted.js';
import { cli, root, scratch } from '../support/proxy.js';
import { httpUpstream, sendJson } from '../support/servers.js';
import { pageOpener } from '../support/timeline.js';

const open = await pageOpener(t);
t.setTimeout(600_000);

const { url } = await httpUpstream(t, (request, response) => {
  if (request.url === '/items') return sendJson(response, ['pen', 'ink', 'paper']);
  if (request.url === '/orders') return response.writeHead(204).end();
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const choices = ['One, ', 'two.'].map((content) => ({ delta: { content } }));
  for (const choice of [...choices, { delta: {}, finish_reason: 'stop' }])
    response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
  response.end('data: [DONE]\n\n');
});
const client = [process.execPath, join(root, 'test/support/careless-client.js')];
const explore = (...flags) =>
  faultline(
    'explore',
    `--upstream=${url}`,
    '--patience=15s',
    '--depth=1',
    ...flags,
    '--',
    ...client,
  );
const report = (format, ...more) => cli(['report', '--format', format, ...more]);
const reportJson = async (...paths) => JSON.parse((await report('json', ...paths)).stdout);

const found = await explore('--jobs=3');
const folder = dirname(found.report);
const written = (name) => readFileSync(join(folder, name), 'utf8');
const json = JSON.parse(written('report.json'));

t.test('each finding says what the client did, how to fix it and how to repeat it', async (t) => {
  t.equal(json.findings.length, 3);
  t.match(
    json.findings,
    found.findings.map(({ scenario, command }) => ({ scenario, command })),
  );
  const about = (text) => json.findings.find(({ description }) => description.includes(text));
  t.match(about('GET /items'), {
    kind: 'wrong-result',
    usualFix: /\w/,
    client: { stdout: '0 items. One, two.', stderr: '<b id="markup">no items</b>' },
    otherFaults: [{ when: 'GET /items', cite: /\.ndjson:L\d+/ }],
  });
  t.match(about('POST /orders').client.requestsAfterFault, [
    { method: 'POST', url: '/orders', status: 204 },
    { url: '/v1/chat/completions' },
  ]);
  t.match(json.toJudge, [{ fault: 'empty-list', findings: [] }]);
  t.match(written('related.yaml'), `id: ${found.findings.flatMap((it) => it.related)[0].scenario}`);
  for (const name of ['report.md', 'report.html', 'report.json', 'search.json'])
    t.notMatch(written(name), /s3cr3t|[Oo]pen[Cc]ode|\bT3\b/, name);
  t.notMatch(written('report.md') + written('report.html'), '<b id');
});

t.test('report says just what explore said, given the main capture or all of them', async (t) => {
  for (const format of ['md', 'html', 'json'])
    t.match(await report(format, folder), { code: 1, stdout: written(`report.${format}`) });
  t.equal((await report('md', ...found.captures.toReversed())).stdout, written('report.md'));
  t.match((await report('junit', folder)).stdout, /<testsuites .* failures="3" errors="0"/);
});

t.test('a lost capture and a damaged search.json are named', async (t) => {
  const copy = join(scratch(), basename(folder));
  cpSync(folder, copy, { recursive: true });
  t.match(await report('md', copy), { stderr: /job2 is missing/, stdout: 'Part of the search' });
  writeFileSync(
    join(copy, 'search.json'),
    written('search.json').replace('"fault":"', '"fault":"no-'),
  );
  t.match(await report('md', copy), { code: 1, stderr: /search\.json: trials/ });
});

t.test('the shards together give the findings and the grid of the whole search', async (t) => {
  const shards = await Promise.all(
    [1, 2].map((index) => explore(`--shard=${index}/2`, '--jobs=2')),
  );
  const [first, second] = shards.map(({ captures }) => captures[0]);
  const essence = ({ headline, findings, grids, trials }) => ({
    headline,
    findings: findings.map((it) => [it.description, it.otherFaults.map(({ when }) => when)]),
    grids: grids.map(({ faults, rows }) => [
      faults,
      rows.map(({ place, cells }) => [place, cells.map((at) => trials[at]?.label)]),
    ]),
  });
  t.strictSame(essence(await reportJson(second, first)), essence(json));
  t.match((await reportJson(first)).warnings, ['Part 2/2 is missing']);
  t.match((await report('junit', first)).stdout, 'errors="1"');
  t.match(await reportJson(first, second, first), {
    headline: json.headline,
    warnings: ['Part 1/2 is repeated'],
  });
});

const page = pathToFileURL(join(folder, 'report.html')).href;
const inView = (locator) =>
  locator.evaluate((element) => {
    const { top, left, right } = element.getBoundingClientRect();
    return top >= 0 && top < innerHeight && left >= 0 && right <= innerWidth;
  });

/** Each way of following a link. The keyboard presses Tab until it gets there. */
const inputs = {
  mouse: (_tab, link) => link.click(),
  async keyboard(tab, link) {
    for (let presses = 0; presses < 100; presses++) {
      if (await link.evaluate((it) => it === document.activeElement))
        return tab.keyboard.press('Enter');
      await tab.keyboard.press('Tab');
    }
    throw new Error('Tab never reached the link');
  },
};

for (const width of [400, 1280]) {
  const viewport = { width, height: 800 };

  t.test(`at ${width} px the findings come first, and no column is cut off`, async (t) => {
    const { page: tab } = await open(t, page, { viewport });
    t.match(await tab.getByRole('status').textContent(), /^3 findings\./);
    for (const link of await tab.locator('.finding-link').all()) t.ok(await inView(link));
    const cells = await tab
      .locator('td a')
      .evaluateAll((links) => links.map((it) => it.getBoundingClientRect().toJSON()));
    t.equal(cells.length, found.tried + found.skipped);
    t.ok(cells.every(({ left, right }) => left >= 0 && right <= width));
    if (width === 1280) t.ok(cells.every(({ bottom }) => bottom <= viewport.height));
    const misplacedHeadings = await tab.locator('td:has(a)').evaluateAll((all) =>
      all.filter((cell) => {
        const heading = cell.closest('table').rows[0].cells[cell.cellIndex];
        return (
          Math.abs(heading.getBoundingClientRect().left - cell.getBoundingClientRect().left) > 2
        );
      }),
    );
    t.equal(misplacedHeadings.length, 0);
    t.equal(await tab.locator('#markup').count(), 0);
  });

  for (const [input, follow] of Object.entries(inputs))
    t.test(
      `at ${width} px, the ${input} gets from a cell to its finding, evidence and command`,
      async (t) => {
        const { page: tab, problems } = await open(t, page, { viewport });
        const { number, cite, command, attempt } = json.findings.find(
          ({ kind }) => kind === 'repeated-write',
        );
        await follow(
          tab,
          tab.getByRole('link', { name: 'POST /orders, lost-reply: REPEATED-WRITE' }),
        );
        await follow(tab, tab.getByRole('link', { name: `Finding ${number},` }));
        const finding = tab.locator(`#finding-${number}:target`);
        t.ok(await inView(finding));
        t.equal(await finding.locator('.command').first().textContent(), command);

        await follow(tab, finding.getByRole('link', { name: cite }).first());
        const row = tab.getByRole('gridcell', { selected: true });
        t.match(await row.textContent(), new RegExp(`^FAIL${attempt}.*${/L\d+/.exec(cite)[0]}$`));
        t.ok(await inView(row));
        t.match(await tab.locator('#detail').textContent(), cite);

        await tab.goBack();
        await tab.locator(`#finding-${number}:focus`).waitFor();
        t.ok(await inView(finding));
        t.strictSame(problems, []);
      },
    );
}

t.test(
  "arrow keys move in the grid, Escape returns to it, and a trial's lines can be found",
  async (t) => {
    const { page: tab } = await open(t, page);
    const focused = () => tab.locator('td a:focus').getAttribute('aria-label');
    await tab.locator('td a').first().focus();
    for (const key of ['ArrowRight', 'ArrowDown', 'Enter']) await tab.keyboard.press(key);
    await tab.locator('.trial:target').waitFor();
    await tab.keyboard.press('Escape');
    t.equal(await focused(), 'POST /orders, errors: failed');

    const { cite, attempt, sentence } = json.trials.find(({ result }) => result === 'failed');
    await tab.getByRole('link', { name: 'Timeline' }).click();
    await tab.getByLabel('Filter').fill(cite);
    t.match(await tab.getByRole('gridcell').first().textContent(), new RegExp(`^${attempt}`));
    t.match(await tab.getByRole('gridcell').first().textContent(), sentence);
  },
);
