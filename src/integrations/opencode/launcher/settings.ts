import type { Generation } from './generation.js';

export const MODEL = 'standin/echo';

export interface Credentials {
  password: string;
  modelUrl: string;
  apiKey: string;
  /** The value of a custom header that OpenCode sends to the model. */
  providerHeader: string;
}

function switchedOff(...features: string[]): NodeJS.ProcessEnv {
  return Object.fromEntries(features.map((feature) => [`OPENCODE_DISABLE_${feature}`, '1']));
}

/** The environment variables that keep each generation off the network. */
export const OFFLINE = {
  1: {
    ...switchedOff('AUTOUPDATE', 'MODELS_FETCH', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD', 'SHARE'),
    // This stops an npm install that OpenCode starts in the background.
    npm_config_offline: 'true',
  },
  2: switchedOff('AUTOUPDATE', 'MODELS_FETCH', 'FREE_MODELS'),
};

const standInProvider = { name: 'Stand-in', models: { echo: { name: 'Echo' } } };
const deep = { mode: 'subagent', description: 'Does as it is told.' };

function v1Settings({
  password,
  modelUrl,
  apiKey,
  providerHeader,
}: Credentials): NodeJS.ProcessEnv {
  const options = { baseURL: `${modelUrl}/v1`, apiKey, headers: { 'x-tenant': providerHeader } };
  return {
    ...OFFLINE[1],
    OPENCODE_SERVER_PASSWORD: password,
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      enabled_providers: ['standin'],
      model: MODEL,
      small_model: MODEL,
      agent: { deep },
      provider: { standin: { ...standInProvider, npm: '@ai-sdk/openai-compatible', options } },
    }),
  };
}

function v2Settings({ password, modelUrl, apiKey }: Credentials): NodeJS.ProcessEnv {
  const settings = { baseURL: `${modelUrl}/v1`, apiKey };
  return {
    ...OFFLINE[2],
    OPENCODE_PASSWORD: password,
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      // Unless they are turned off, these three plugins probe local ports for model servers.
      plugins: ['ollama', 'lmstudio', 'vllm'].map((name) => `-opencode.provider.${name}`),
      model: MODEL,
      experimental: { subagent_depth: 2 },
      agents: { deep },
      providers: {
        standin: {
          ...standInProvider,
          package: '@opencode/ai/providers/openai-compatible',
          settings,
        },
      },
    }),
  };
}

/** The variables with which OpenCode talks to the stand-in model and to nothing else. */
export function offlineSettings(generation: Generation, access: Credentials): NodeJS.ProcessEnv {
  return generation === 1 ? v1Settings(access) : v2Settings(access);
}
