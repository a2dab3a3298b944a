import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { redactJson, redactText } from '../dist/redaction/index.js';
import { Secrets } from '../dist/redaction/secrets.js';
import { commandWords } from '../dist/redaction/shell.js';
import { holds } from './support/random.js';

const secrets = new Secrets();
const wordsOf = (command) => commandWords(command, 0).map(({ text }) => text);

/** Each is one word to a shell, although some hold a space or a separator. */
const harmlessWord = fc.constantFrom(
  '-v',
  'https://host/a?b=1&c=2',
  '"a; b"',
  `'{"q":"a|b"}'`,
  '"a \\" && b"',
  '$(ls | head)',
  'a\\ b',
  '&quot;a&quot;',
);
const gap = fc.constantFrom(' ', '  ', ' \\\n  ');
const spacedWords = fc.array(fc.tuple(gap, harmlessWord), { maxLength: 4 });
const separator = fc.constantFrom('; ', ' | ', ' && ', '\n');

t.test('a command is split into its words, up to the first separator', (t) =>
  holds(
    t,
    'whatever the words hold',
    fc.property(spacedWords, separator, (pairs, end) => {
      const words = pairs.map(([, word]) => word);
      assert.deepEqual(wordsOf(`run${pairs.flat().join('')}${end}other`), ['run', ...words]);
    }),
  ),
);

t.test('a quote that is never closed ends with its line', async (t) => {
  t.strictSame(wordsOf('run "a; b\nother'), ['run', '"a; b']);
  t.strictSame(wordsOf('run a\\'), ['run', 'a\\']);
});

t.test('a value ends at the quote of the string that holds its command', async (t) => {
  const text = (key) => `sh -c 'curl --key ${key}' done\r\nnext`;
  t.equal(redactText(text('zq123z'), secrets), text('[REDACTED]'));
});

t.test('a password that is given twice is hidden twice', async (t) => {
  t.equal(redactText('mysql -pzq1z -pzq2z', secrets), 'mysql -p[REDACTED] -p[REDACTED]');
});

/** `zq1z` is too short to be remembered, so only its position can hide it. */
const credentialFlag = fc.constantFrom(
  ['curl', '-u me:zq1z'],
  ['curl', "-sSu me:'zq1z'"],
  ['curl', '-H "X-Team: zq1z"'],
  ['docker run', '-e TEAM=zq1z'],
  ['podman run', "--env='TEAM=a zq1z'"],
  ['mysql', '-pzq1z'],
);

t.test("a flag's credential is hidden, and the rest of the command is kept", (t) =>
  holds(
    t,
    'in a log and in a command field',
    fc.property(credentialFlag, spacedWords, separator, ([program, flag], pairs, end) => {
      const command = `${program}${pairs.flat().join('')} ${flag}${end}ls -p dir`;
      const expected = command.replace(/(?:a )?zq1z/, '[REDACTED]');
      assert.equal(redactText(command, secrets), expected);
      const scope = secrets.policy.scopeOf('/');
      assert.deepEqual(redactJson({ command }, scope, secrets), { command: expected });
    }),
  ),
);
