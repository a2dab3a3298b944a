// Times the frames of scrolling a report. The method and the figures are in docs/benchmark.md.
import { createWriteStream, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { pathToFileURL } from 'node:url';
import { htmlReport } from '../dist/reports/html.js';
import { buildReport } from '../dist/reports/report.js';
import { profiles } from '../dist/integrations/profiles.js';
import { launchChromium } from '../test/support/browser.js';

const RECORDS = 100_000;
const FRAMES = 100;

function writeCapture(folder) {
  const lines = [{ type: 'run.start', format: 1, run: 'bench' }];
  const reply = {
    outcome: 'complete',
    status: 200,
    durationMs: 1,
    origin: 'native',
    injected: false,
  };
  for (let exchange = 1; exchange <= RECORDS / 2; exchange++) {
    lines.push({ type: 'request', exchange, method: 'GET', url: `/items/${exchange}` });
    lines.push({ type: 'response', exchange, ...reply });
  }
  const time = new Date().toISOString();
  const text = lines.map((line, t) => `${JSON.stringify({ seq: t + 1, time, t, ...line })}\n`);
  writeFileSync(join(folder, 'bench.ndjson'), text.join(''));
}

/** Runs in the page. With no `pixels`, each frame jumps so far that every row in view is new. */
async function scroll({ frames, pixels }) {
  const grid = document.getElementById('grid');
  const step = pixels ?? (grid.scrollHeight - grid.clientHeight) / frames;
  for (let frame = 1; frame <= frames; frame++) {
    grid.scrollTop = frame * step;
    await new Promise(requestAnimationFrame);
  }
}

const folder = mkdtempSync(join(tmpdir(), 'faultline-bench-'));
const browser = await launchChromium();
try {
  writeCapture(folder);
  const file = join(folder, 'report.html');
  const report = await buildReport([profiles.openCapture(folder)], () => []);
  await pipeline(htmlReport(report), createWriteStream(file));
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.goto(pathToFileURL(file).href, { timeout: 0 });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  const busySeconds = async () =>
    (await devtools.send('Performance.getMetrics')).metrics.find(
      ({ name }) => name === 'TaskDuration',
    ).value;
  for (const [name, pixels] of [['100 px', 100], ['a jump']]) {
    const before = await busySeconds();
    await page.evaluate(scroll, { frames: FRAMES, pixels });
    const cpuMs = (((await busySeconds()) - before) * 1000) / FRAMES;
    console.log(`${name}: ${cpuMs.toFixed(1)} ms of main-thread CPU for each frame`);
  }
  await page.getByText(`/items/${RECORDS / 2}`).waitFor();
  console.log(`Chromium ${browser.version()}, ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);
} finally {
  await browser.close();
  rmSync(folder, { recursive: true });
}
