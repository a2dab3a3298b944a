import { MODEL } from '../../opencode/launcher/settings.js';

const PROVIDERS = ['codex', 'claudeAgent', 'cursor', 'grok', 'antigravity', 'opencode'];

/** With these T3 has no agent, and looks for none. */
export const OFFLINE = {
  enableProviderUpdateChecks: false,
  providers: Object.fromEntries(PROVIDERS.map((name) => [name, { enabled: false }])),
};

export interface OpenCodeAccess {
  /** Usually the proxy's. */
  url: string;
  password: string;
  /** As `provider/model`. */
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
