import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { streamText } from 'ai';

const provider = createOpenAICompatible({
  name: 'local',
  baseURL: `${process.env.FAULTLINE_PROXY_URL}/v1`,
});

try {
  const { fullStream } = streamText({
    model: provider('small'),
    prompt: 'What is the capital of France?',
    maxRetries: 0,
    abortSignal: AbortSignal.timeout(2000),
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
