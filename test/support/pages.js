// Reads examples out of the manual's pages, so that tests run what readers see.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { main, root, run, scratch } from './proxy.js';

export const read = (page) => readFileSync(join(root, page), 'utf8');
export const blocks = (page, language) =>
  [...read(page).matchAll(new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``, 'g'))].map(
    ([, code]) => code,
  );
/** The arguments of a page's shell example that is one `faultline` command with no quotes. */
export const argumentsOf = (page, at) => blocks(page, 'sh')[at].trim().split(' ').slice(1);
export const shell = (script, options) =>
  run('bash', ['-ec', `faultline() { "${process.execPath}" "${main}" "$@"; }\n${script}`], options);

const oneLine = (text) => text.replace(/\s+/g, ' ').trim();

/** Asserts that a command printed what a page shows. A page may wrap lines, and skip some with `...`. */
export function printsAsShown(t, { stderr }, shown) {
  const parts = shown.split(/^\.\.\.$/m).map(oneLine);
  const printed = oneLine(stderr.replace(/^Progress: .*/gm, ''));
  t.strictSame(
    parts.filter((part) => !printed.includes(part)),
    [],
    'it prints what the page shows',
    { stderr },
  );
}

/** Runs the README's first example with this `faultline`, outside the clone and with an empty cache. */
export async function runsFirstExample(t, bin, env) {
  const args = blocks('README.md', 'sh')[0].trim().split(' -- ')[1].split(' ');
  const result = await run(bin, args, {
    cwd: scratch(),
    env: { ...env, XDG_CACHE_HOME: scratch() },
  });
  t.equal(result.code, 0, "the README's first example runs", result);
  printsAsShown(t, result, blocks('README.md', 'text')[0]);
}
