import { createAnthropic } from '@ai-sdk/anthropic';
import { streamText } from 'ai';

const provider = createAnthropic({
  apiKey: 'not-a-key',
  baseURL: `${process.env.FAULTLINE_PROXY_URL}/v1`,
});

try {
  const { fullStream } = streamText({
    model: provider('small'),
    prompt: 'What is the capital of France?',
    maxRetries: 0,
    maxOutputTokens: 100,
    includeRawChunks: true,
    timeout: { chunkMs: 2000 },
  });
  for await (const part of fullStream) {
    if (part.type === 'error') throw part.error;
    if (part.type === 'abort') throw new Error('timed out');
    if (part.type === 'text-delta') process.stdout.write(part.text);
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
