// The reported bugs. `buggy` and `fixed` list the packages to install, with the one at fault first.
// `kind` is the kind of finding that matches the report: a finding of another kind does not count.
import { mcp, mcpWithNotifications } from './mocks/mcp.js';
import { anthropic, chatCompletions, gemini, responses } from './mocks/models.js';
import { rest } from './mocks/rest.js';

const github = (repository, number) => ({
  title: `${repository}#${number}`,
  url: `https://github.com/${repository}/issues/${number}`,
});

export const BUGS = [
  {
    name: 'stripe-charges-twice',
    report: github('stripe/stripe-node', 2808),
    buggy: ['stripe@22.5.0'],
    fixed: ['stripe@22.6.0'],
    client: 'stripe.js',
    mock: rest,
    kind: 'repeated-write',
  },
  {
    name: 'node-fetch-cut-body',
    report: github('node-fetch/node-fetch', 739),
    buggy: ['node-fetch@2.6.1'],
    fixed: ['node-fetch@2.7.0'],
    client: 'node-fetch.js',
    mock: rest,
    kind: 'crash',
  },
  {
    name: 'ky-stalled-body',
    report: github('sindresorhus/ky', 647),
    buggy: ['ky@1.7.2'],
    fixed: ['ky@2.2.0'],
    client: 'ky.js',
    mock: rest,
    kind: 'stuck',
  },
  {
    name: 'openai-stalled-body',
    report: github('openai/openai-node', 1825),
    buggy: ['openai@6.34.0'],
    fixed: ['openai@7.79.0'],
    client: 'openai-chat.js',
    mock: chatCompletions,
    kind: 'stuck',
  },
  {
    name: 'coinbase-html-page',
    report: github('coinbase/coinbase-node', 61),
    buggy: ['coinbase@2.0.3'],
    fixed: ['coinbase@2.0.8'],
    client: 'coinbase.js',
    mock: rest,
    kind: 'crash',
  },
  {
    name: 'ai-retry-after',
    report: github('vercel/ai', 7247),
    buggy: ['ai@4.3.16', '@ai-sdk/openai-compatible@0.2.14'],
    fixed: ['ai@5.0.0', '@ai-sdk/openai-compatible@1.0.0'],
    client: 'ai-generate.js',
    mock: chatCompletions,
    kind: 'early-retry',
  },
  {
    name: 'retry-axios-retry-after',
    report: github('JustinBeckwith/retry-axios', 116),
    buggy: ['retry-axios@2.4.0', 'axios@0.26.1'],
    fixed: ['retry-axios@2.6.0', 'axios@0.26.1'],
    client: 'retry-axios.js',
    mock: rest,
    kind: 'early-retry',
  },
  {
    name: 'ai-stream-ends-early',
    report: github('vercel/ai', 19165),
    buggy: ['@ai-sdk/openai-compatible@2.0.69', 'ai@6.0.347'],
    fixed: ['@ai-sdk/openai-compatible@2.0.70', 'ai@6.0.347'],
    client: 'ai-stream.js',
    mock: chatCompletions,
    kind: 'wrong-result',
  },
  {
    name: 'ai-heartbeats-only',
    report: github('vercel/ai', 17561),
    buggy: ['ai@7.0.34', '@ai-sdk/anthropic@4.0.18'],
    fixed: ['ai@7.0.35', '@ai-sdk/anthropic@4.0.18'],
    client: 'ai-chunk-timeout.js',
    mock: anthropic,
    kind: 'stuck',
  },
  {
    name: 'openai-reset-stream',
    report: github('openai/openai-node', 2046),
    buggy: ['openai@7.4.0'],
    fixed: ['openai@7.5.0'],
    client: 'openai-chat-stream.js',
    mock: chatCompletions,
    kind: 'wrong-result',
  },
  {
    name: 'ai-error-event',
    report: github('vercel/ai', 6534),
    buggy: ['@ai-sdk/openai@1.3.22', 'ai@4.3.16'],
    fixed: ['@ai-sdk/openai@2.0.0', 'ai@5.0.0'],
    client: 'ai-responses.js',
    mock: responses,
    kind: 'wrong-result',
  },
  {
    name: 'genai-unhandled-rejection',
    report: github('googleapis/js-genai', 487),
    buggy: ['@google/genai@0.9.0'],
    fixed: ['@google/genai@0.14.1'],
    client: 'genai.js',
    mock: gemini,
    kind: 'crash',
  },
  {
    name: 'mcp-lost-notifications',
    report: github('vercel/ai', 16608),
    buggy: ['@ai-sdk/mcp@1.0.59'],
    fixed: ['@ai-sdk/mcp@1.0.60'],
    client: 'ai-mcp.js',
    mock: mcpWithNotifications,
    kind: 'crash',
  },
  {
    name: 'mcp-stream-ends-early',
    report: {
      title: '@ai-sdk/mcp changelog, 2.0.101',
      url: 'https://www.npmjs.com/package/@ai-sdk/mcp/v/2.0.101?activeTab=code',
    },
    buggy: ['@ai-sdk/mcp@2.0.99'],
    fixed: ['@ai-sdk/mcp@2.0.101'],
    client: 'ai-mcp.js',
    mock: mcp,
    kind: 'crash',
  },
];

/** Clients that handle every fault. Any finding on them is false. */
export const CORRECT_CLIENTS = [
  { name: 'correct-plain', packages: [], client: 'correct-plain.js', mock: rest },
  {
    name: 'correct-stream',
    packages: ['eventsource-parser@3.0.6'],
    client: 'correct-stream.js',
    mock: chatCompletions,
  },
];
