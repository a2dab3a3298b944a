// A stand-in for a model API, which streams one chat completion. Usage: node server.js [PORT]
import { createServer } from 'node:http';

const event = (delta, finish_reason = null) => {
  const chunk = { object: 'chat.completion.chunk', choices: [{ index: 0, delta, finish_reason }] };
  return `data: ${JSON.stringify(chunk)}\n\n`;
};

const server = createServer((_request, response) => {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const content of ['Paris ', 'is ', 'the ', 'capital ', 'of ', 'France.'])
    response.write(event({ content }));
  response.write(event({}, 'stop'));
  response.end('data: [DONE]\n\n');
});

server.listen(Number(process.argv[2] ?? 4300), '127.0.0.1', () =>
  console.log(`The model is at http://127.0.0.1:${server.address().port}`),
);
