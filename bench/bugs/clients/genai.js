import { GoogleGenAI } from '@google/genai';

const ai = new GoogleGenAI({
  apiKey: 'not-a-key',
  vertexai: false,
  httpOptions: { baseUrl: process.env.FAULTLINE_PROXY_URL, timeout: 2000 },
});

try {
  const chat = ai.chats.create({ model: 'small' });
  for await (const chunk of await chat.sendMessageStream({
    message: 'What is the capital of France?',
  })) {
    process.stdout.write(chunk.text ?? '');
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
