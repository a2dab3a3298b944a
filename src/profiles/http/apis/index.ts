import type { Api } from '../api.js';
import { anthropic } from './anthropic.js';
import { gemini } from './gemini.js';
import { graphql } from './graphql.js';
import { jsonRpc } from './json-rpc.js';
import { mcp } from './mcp.js';
import { openAiChat, openAiEmbeddings, openAiResponses } from './openai.js';

/**
 * To add an API, write its file and list it here. The first that recognises a request reads it, so
 * those that are tied to a path come before those that can be at any path.
 */
export const apis: Api[] = [
  openAiChat,
  openAiResponses,
  openAiEmbeddings,
  anthropic,
  gemini,
  mcp,
  jsonRpc,
  graphql,
];
