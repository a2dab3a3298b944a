// Bundles the timeline's browser code into one script, and the command line into a few.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import { build } from 'esbuild';
import './parse-ahead.js';

/** They hold the classes that the package exports, which a driver's `instanceof` must recognise. */
const SHARED = ['model/errors.js', 'daemon/control/client.js'];

/** Every output is one folder below dist/, so this leads from any of them to a compiled module. */
const compiled = (source) =>
  `../${relative('src', source).replaceAll(sep, '/').replace(/\.ts$/, '.js')}`;

const besideModules = {
  name: 'beside-modules',
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\.js$/ }, ({ path, resolveDir }) => {
      const source = resolve(resolveDir, path);
      const isShared = SHARED.some((name) => source === resolve('src', name));
      return isShared ? { path: compiled(source), external: true } : undefined;
    });
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      loader: 'ts',
      contents: readFileSync(path, 'utf8')
        // A module still finds the files that lie beside its own compiled form.
        .replaceAll('import.meta.url', `new URL('${compiled(path)}', import.meta.url).href`)
        // Only in this form can what is unused, such as every locale, be left out.
        .replace("import { z } from 'zod'", "import * as z from 'zod'"),
    }));
  },
};

/** fastify and the plugin require these as they load, for work that we seldom or never give them. */
const whenUsed = {
  name: 'when-used',
  setup(bundler) {
    bundler.onResolve(
      { filter: /^(undici|ws|semver)$/ },
      ({ path, kind, namespace, resolveDir }) =>
        kind === 'require-call' && namespace === 'file'
          ? { path, namespace: 'lazy', pluginData: resolveDir }
          : undefined,
    );
    bundler.onLoad({ filter: /^/, namespace: 'lazy' }, ({ path, pluginData }) => ({
      resolveDir: pluginData,
      contents: `module.exports = new Proxy({}, { get: (_, name) => require('${path}')[name] });`,
    }));
  },
};

const common = { bundle: true, format: 'esm', logLevel: 'warning' };
const [, { metafile }] = await Promise.all([
  build({
    ...common,
    entryPoints: ['src/timeline/browser/main.ts'],
    outfile: 'dist/timeline/browser.js',
    target: 'es2022',
  }),
  // Finding and linking some 700 modules would be most of a start. Each `import()` stays lazy.
  build({
    ...common,
    entryPoints: { 'cli/main': 'src/cli/main.ts' },
    outdir: 'dist',
    splitting: true,
    metafile: true,
    chunkNames: 'bundle/[name]-[hash]',
    platform: 'node',
    target: 'node20.20',
    // Names stay, so that a stack can be read.
    minifyWhitespace: true,
    lineLimit: 200,
    // Large, and no start needs them. fastify wants the last three only for schemas and `inject`.
    external: [
      'undici',
      '@fastify/ajv-compiler',
      '@fastify/fast-json-stringify-compiler',
      'light-my-request',
    ],
    // Its CommonJS form hides its requires from a bundler.
    alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module';\nconst require = requireFrom(import.meta.url);",
    },
    plugins: [whenUsed, besideModules],
  }),
]);
// Only now, because a proxy that is running may yet load one of those that stay.
for (const file of readdirSync('dist/bundle').map((name) => `dist/bundle/${name}`))
  if (!(file in metafile.outputs)) rmSync(file, { force: true });
