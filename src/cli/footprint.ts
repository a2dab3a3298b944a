import { setFlagsFromString } from 'node:v8';

/**
 * Trades a little speed for about 40 MB, in the command's own process only. Left alone, V8 grows its
 * young heap to 32 MB under load, and spends as much again optimising undici's WebAssembly parser.
 */
export function keepFootprintSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--no-wasm-tier-up');
  setFlagsFromString('--no-wasm-dynamic-tiering');
}
