import OpenAI from 'openai';

const openai = new OpenAI({
  baseURL: `${process.env.FAULTLINE_PROXY_URL}/v1`,
  apiKey: 'not-a-key',
  timeout: 1500,
  maxRetries: 1,
});

try {
  const completion = await openai.chat.completions.create({
    model: 'small',
    messages: [{ role: 'user', content: 'What is the capital of France?' }],
  });
  console.log(completion.choices[0].message.content);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
