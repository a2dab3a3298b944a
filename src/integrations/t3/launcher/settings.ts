import { MODEL } from '../../opencode/launcher/settings.js';

const PROVIDERS = ['codex', 'claudeAgent', 'cursor', 'grok', 'antigravity', 'opencode'];

/** With these settings T3 has no agent, and does not look for one. */
export const OFFLINE = {
  enableProviderUpdateChecks: false,
  providers: Object.fromEntries(PROVIDERS.map((name) => [name, { enabled: false }])),
};

export interface OpenCodeAccess {
  /** The address that T3 connects to, which is usually the proxy's. */
  url: string;
  password: string;
  /** The model, written as `provider/model`. */
  model?: string;
}

/** The settings that make T3 use an OpenCode server. */
export function usingOpenCode({ url, password, model = MODEL }: OpenCodeAccess): object {
  const config = { serverUrl: url, serverPassword: password };
  return {
    textGenerationModelSelection: { instanceId: 'opencode', model },
    providerInstances: { opencode: { driver: 'opencode', enabled: true, config } },
  };
}
