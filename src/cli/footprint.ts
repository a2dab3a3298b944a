import { setFlagsFromString } from 'node:v8';

/**
 * Trades a little speed for memory, in the command's own process only. Left alone under load, V8
 * grows its young heap to 32 MB, lets the old one reach four times what is live, and spends 35 MB
 * optimising undici's WebAssembly parser.
 */
export function keepFootprintSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=15');
  setFlagsFromString('--no-wasm-tier-up');
  setFlagsFromString('--no-wasm-dynamic-tiering');
}
