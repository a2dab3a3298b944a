import fc from 'fast-check';

/** The seed is fixed so that a failure repeats. FUZZ_SEED changes it; FUZZ_FACTOR multiplies the runs. */
const seed = Number(process.env.FUZZ_SEED ?? 20261);
const factor = Number(process.env.FUZZ_FACTOR ?? 1);

/** Asserts that a fast-check property holds, and shows the counterexample if it does not. */
export async function holds(t, name, property, runs = 200) {
  const details = await fc.check(property, { seed, numRuns: runs * factor });
  t.notOk(
    details.failed,
    name,
    details.failed
      ? { why: fc.defaultReportMessage(details), cause: String(details.errorInstance) }
      : {},
  );
}

/** Cuts bytes at the given offsets, taken modulo their length. */
export function chunked(bytes, offsets) {
  const cuts = [...new Set(offsets.map((offset) => offset % (bytes.length + 1)))].sort(
    (a, b) => a - b,
  );
  return [0, ...cuts]
    .map((from, at) => bytes.subarray(from, cuts[at]))
    .filter((chunk) => chunk.length > 0);
}

export const cuts = fc.array(fc.nat(), { maxLength: 12 });

const sseLine = fc.oneof(
  fc.constantFrom(
    '',
    '',
    '',
    ': heartbeat',
    'data',
    'data:',
    'event: named',
    'id: 1',
    'datum: x',
    'data: {"type":"a"}',
  ),
  fc.string({ unit: fc.constantFrom('a', ' ', ':', 'é', '€', '😀') }).map((text) => `data:${text}`),
);
export const sseStream = fc
  .array(fc.tuple(sseLine, fc.constantFrom('\n', '\n', '\r\n', '\r')), { maxLength: 25 })
  .map((lines) => Buffer.from(lines.flat().join('')));
