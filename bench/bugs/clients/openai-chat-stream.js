import { setTimeout as sleep } from 'node:timers/promises';
import OpenAI from 'openai';

const openai = new OpenAI({
  baseURL: `${process.env.FAULTLINE_PROXY_URL}/v1`,
  apiKey: 'not-a-key',
});

try {
  const stream = openai.chat.completions.stream(
    { model: 'small', messages: [{ role: 'user', content: 'What is the capital of France?' }] },
    { signal: AbortSignal.timeout(3000) },
  );
  for await (const chunk of stream) {
    process.stdout.write(chunk.choices[0]?.delta.content ?? '');
    // This stands for work on each chunk, such as saving it.
    await sleep(50);
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
