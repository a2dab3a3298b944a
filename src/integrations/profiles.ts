/**
 * An integration is all that faultline knows of one product, in one folder. It has up to three parts:
 * a profile, which says what the product's traffic means; a launcher, which fetches and starts the real
 * program; and a driver, which makes the program act for `run` and `explore`.
 *
 * No core folder imports from here. This file lists the profiles and `drivers.ts` lists the drivers,
 * and the two entry points, `cli/` and `index.ts`, hand those lists to the core.
 */
import type { Profile } from '../engine/profile.js';
import { ProfileCatalogue } from '../profiles/catalogue.js';
import { openCode } from './opencode/profile/index.js';

const shipped = new Map<string, () => Promise<Profile>>([
  ['opencode', async () => openCode],
  ['opencode-model', async () => (await import('./opencode/profile/model-link.js')).openCodeModel],
  ['http', async () => (await import('../profiles/http/index.js')).http],
  ['acp', async () => (await import('./acp/index.js')).acp],
  ['t3', async () => (await import('./t3/profile/index.js')).t3],
]);

// OpenCode is the fallback because the first release knew no other service, and its captures name no profile.
export const profiles: ProfileCatalogue = new ProfileCatalogue(shipped, openCode);
