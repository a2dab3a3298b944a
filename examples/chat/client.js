// Asks a model one question. Its bug is that it never checks that the answer was finished.
try {
  const reply = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({
      model: 'small',
      stream: true,
      messages: [{ role: 'user', content: 'What is the capital of France?' }],
    }),
    signal: AbortSignal.timeout(2000),
  });
  if (!reply.ok) throw new Error(`the model answered ${reply.status}`);
  let answer = '';
  for (const [, data] of (await reply.text()).matchAll(/^data: (\{.*)$/gm)) {
    const { choices, error } = JSON.parse(data);
    if (error) throw new Error(error.message);
    answer += choices[0].delta.content ?? '';
  }
  console.log(answer);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
