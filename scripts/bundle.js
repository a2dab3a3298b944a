// Bundles the timeline's browser code into one script.
import { build } from 'esbuild';

await build({
  entryPoints: ['src/timeline/browser/main.ts'],
  outfile: 'dist/timeline/browser.js',
  bundle: true,
  format: 'esm',
  target: 'es2022',
  logLevel: 'warning',
});
