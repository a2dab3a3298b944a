import type { ShippedDrivers } from '../runner/load-driver.js';

/** The names that `--driver` takes. Each driver loads only when it is chosen. */
export const drivers: ShippedDrivers = new Map([
  ['command', async () => (await import('../runner/command-driver.js')).commandDriver],
  ['t3', async () => (await import('./t3/driver/index.js')).t3Driver],
]);
