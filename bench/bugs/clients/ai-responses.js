import { createOpenAI } from '@ai-sdk/openai';
import { streamText } from 'ai';

const openai = createOpenAI({
  baseURL: `${process.env.FAULTLINE_PROXY_URL}/v1`,
  apiKey: 'not-a-key',
});

function fail(error) {
  console.error(error.message);
  process.exitCode = 1;
}

try {
  const { textStream } = streamText({
    model: openai.responses('small'),
    prompt: 'What is the capital of France?',
    maxRetries: 0,
    abortSignal: AbortSignal.timeout(2000),
    onError: ({ error }) => fail(error),
    onAbort: () => fail(new Error('timed out')),
  });
  for await (const text of textStream) process.stdout.write(text);
} catch (error) {
  fail(error);
}
