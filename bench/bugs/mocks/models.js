import { sendEvents, sendJson } from './http.js';

const PIECES = ['Paris ', 'is ', 'the ', 'capital ', 'of ', 'France.'];
const ANSWER = PIECES.join('');

/** OpenAI's chat completions, plain and streamed. */
export function chatCompletions(_request, response, body) {
  const { model, stream } = JSON.parse(body);
  const common = { id: 'chatcmpl-1', created: 1_700_000_000, model };
  if (!stream) {
    const message = { role: 'assistant', content: ANSWER };
    return sendJson(response, {
      ...common,
      object: 'chat.completion',
      choices: [{ index: 0, message, finish_reason: 'stop' }],
      usage: { prompt_tokens: 7, completion_tokens: 6, total_tokens: 13 },
    });
  }
  const chunk = (delta, finish_reason = null) => ({
    data: {
      ...common,
      object: 'chat.completion.chunk',
      choices: [{ index: 0, delta, finish_reason }],
    },
  });
  return sendEvents(response, [
    chunk({ role: 'assistant', content: '' }),
    ...PIECES.map((content) => chunk({ content })),
    chunk({}, 'stop'),
    { data: '[DONE]' },
  ]);
}

/** OpenAI's Responses API, streamed. */
export function responses(_request, response) {
  const part = (text) => ({ type: 'output_text', text, annotations: [] });
  const item = (status, content) => ({
    id: 'msg_1',
    type: 'message',
    role: 'assistant',
    status,
    content,
  });
  const whole = (status, output) => ({
    id: 'resp_1',
    object: 'response',
    created_at: 1_700_000_000,
    model: 'small',
    status,
    output,
    usage: { input_tokens: 7, output_tokens: 6 },
  });
  const place = { item_id: 'msg_1', output_index: 0, content_index: 0 };
  const finished = item('completed', [part(ANSWER)]);
  const events = [
    { type: 'response.created', response: whole('in_progress', []) },
    { type: 'response.output_item.added', output_index: 0, item: item('in_progress', []) },
    { type: 'response.content_part.added', ...place, part: part('') },
    ...PIECES.map((delta) => ({ type: 'response.output_text.delta', ...place, delta })),
    { type: 'response.output_text.done', ...place, text: ANSWER },
    { type: 'response.content_part.done', ...place, part: part(ANSWER) },
    { type: 'response.output_item.done', output_index: 0, item: finished },
    { type: 'response.completed', response: whole('completed', [finished]) },
  ];
  return sendEvents(
    response,
    events.map((data, index) => ({ event: data.type, data: { ...data, sequence_number: index } })),
  );
}

/** Gemini's `streamGenerateContent`. */
export function gemini(_request, response) {
  const events = PIECES.map((text, index) => {
    const ending = index === PIECES.length - 1 ? { finishReason: 'STOP' } : {};
    return { data: { candidates: [{ content: { role: 'model', parts: [{ text }] }, ...ending }] } };
  });
  return sendEvents(response, events);
}

/** Anthropic's messages, streamed. */
export function anthropic(_request, response) {
  const usage = { input_tokens: 7, output_tokens: 6 };
  const message = { id: 'msg_1', type: 'message', role: 'assistant', model: 'small', usage };
  const events = [
    { type: 'message_start', message: { ...message, content: [] } },
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    ...PIECES.map((text) => ({
      type: 'content_block_delta',
      index: 0,
      delta: { type: 'text_delta', text },
    })),
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage },
    { type: 'message_stop' },
  ];
  return sendEvents(
    response,
    events.map((data) => ({ event: data.type, data })),
  );
}
