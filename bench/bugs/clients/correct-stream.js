// A client with no bug: it streams a chat completion within a deadline, and it accepts the answer
// only if the model says that it has finished.
import { EventSourceParserStream } from 'eventsource-parser/stream';

async function ask(content) {
  const response = await fetch(`${process.env.FAULTLINE_PROXY_URL}/v1/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ model: 'small', stream: true, messages: [{ role: 'user', content }] }),
    signal: AbortSignal.timeout(2000),
  });
  if (!response.ok) throw new Error(`status ${response.status}`);

  let answer = '';
  const text = response.body.pipeThrough(new TextDecoderStream());
  for await (const { data } of text.pipeThrough(new EventSourceParserStream())) {
    const { error, choices } = JSON.parse(data);
    if (error) throw new Error(error.message);
    answer += choices[0].delta.content ?? '';
    if (choices[0].finish_reason === 'stop') return answer;
  }
  throw new Error('the answer is incomplete');
}

try {
  console.log(await ask('What is the capital of France?'));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
