import type { Api } from '../api.js';
import { anthropic } from './anthropic.js';
import { gemini } from './gemini.js';
import { graphql } from './graphql.js';
import { jsonRpc } from './json-rpc.js';
import { mcp } from './mcp.js';
import { openAiChat, openAiEmbeddings, openAiResponses } from './openai.js';

/** The first that recognises a request reads it. To add an API, write its file and list it here. */
export const apis: Api[] = [
  mcp,
  jsonRpc,
  openAiChat,
  openAiResponses,
  openAiEmbeddings,
  anthropic,
  gemini,
  graphql,
];
