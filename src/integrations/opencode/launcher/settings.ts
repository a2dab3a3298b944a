import type { Generation } from './binary.js';

export const MODEL = 'standin/echo';

export interface Access {
  password: string;
  modelUrl: string;
  apiKey: string;
  /** The value of a custom header that OpenCode sends to the model. */
  providerHeader: string;
}

function switchedOff(...features: string[]): NodeJS.ProcessEnv {
  return Object.fromEntries(features.map((feature) => [`OPENCODE_DISABLE_${feature}`, '1']));
}

/** What keeps each generation from reaching out. */
export const OFFLINE = {
  1: {
    ...switchedOff('AUTOUPDATE', 'MODELS_FETCH', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD', 'SHARE'),
    // Stops an install that it starts in the background.
    npm_config_offline: 'true',
  },
  2: switchedOff('AUTOUPDATE', 'MODELS_FETCH', 'FREE_MODELS'),
};

const shared = { name: 'Stand-in', models: { echo: { name: 'Echo' } } };
const deep = { mode: 'subagent', description: 'Does as it is told.' };

function first({ password, modelUrl, apiKey, providerHeader }: Access): NodeJS.ProcessEnv {
  const options = { baseURL: `${modelUrl}/v1`, apiKey, headers: { 'x-tenant': providerHeader } };
  return {
    ...OFFLINE[1],
    OPENCODE_SERVER_PASSWORD: password,
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      enabled_providers: ['standin'],
      model: MODEL,
      small_model: MODEL,
      agent: { deep },
      provider: { standin: { ...shared, npm: '@ai-sdk/openai-compatible', options } },
    }),
  };
}

function second({ password, modelUrl, apiKey }: Access): NodeJS.ProcessEnv {
  const settings = { baseURL: `${modelUrl}/v1`, apiKey };
  return {
    ...OFFLINE[2],
    OPENCODE_PASSWORD: password,
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      // Left on, these three probe local ports for model servers.
      plugins: ['ollama', 'lmstudio', 'vllm'].map((name) => `-opencode.provider.${name}`),
      model: MODEL,
      experimental: { subagent_depth: 2 },
      agents: { deep },
      providers: {
        standin: { ...shared, package: '@opencode/ai/providers/openai-compatible', settings },
      },
    }),
  };
}

/** The variables with which OpenCode talks to the stand-in model and to nothing else. */
export function offlineSettings(generation: Generation, access: Access): NodeJS.ProcessEnv {
  return generation === 1 ? first(access) : second(access);
}
