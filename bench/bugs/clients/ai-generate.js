import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { generateText } from 'ai';

const provider = createOpenAICompatible({
  name: 'local',
  baseURL: `${process.env.FAULTLINE_PROXY_URL}/v1`,
});

try {
  const { text } = await generateText({
    model: provider('small'),
    prompt: 'What is the capital of France?',
    maxRetries: 1,
    abortSignal: AbortSignal.timeout(5000),
  });
  console.log(text);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
