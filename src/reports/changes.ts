import { showValue } from '../verdicts/compare-facts.js';
import { stepNotation } from '../verdicts/notation.js';
import { isReplyFact, traitsOf } from '../model/labels.js';
import { particulars } from './expectation-text.js';
import type { Cell, Report } from './report.js';

const MOST_STEPS = 200;
const MOST_SAID = 6;

export interface Change {
  scenario: string;
  from: string;
  to: string;
  /** Such as `P(-) became P(greet)`. */
  words: string;
}

interface Token {
  label: string;
  text: string;
}

/** What the client did. What the server happened to answer differs from run to run, and is no change. */
function tokensOf({ deciding, reading: { vocabulary } }: Cell, asked: string[]): Token[] {
  const steps = deciding.steps.filter(
    (step) => step.injected || deciding.lines.includes(step.requestLine),
  );
  return steps.slice(0, MOST_STEPS).map((step) => {
    const traits = traitsOf(vocabulary, step.label);
    const sent = Object.entries(step.facts).filter(([name]) => !isReplyFact(traits, name));
    const others = sent.filter(([name]) => asked.includes(name) && name !== traits.list);
    const notation = stepNotation({ ...step, facts: Object.fromEntries(sent) }, vocabulary);
    return { label: step.label, text: notation + particulars(Object.fromEntries(others)) };
  });
}

function listOf(tokens: Token[], verb: string): string[] {
  if (tokens.length === 0) return [];
  const names = tokens.slice(0, MOST_SAID).map(({ text }) => text);
  if (tokens.length > MOST_SAID) names.push(`${tokens.length - MOST_SAID} more`);
  return [
    `${new Intl.ListFormat('en-GB').format(names)} ${tokens.length > 1 ? 'were' : 'was'} ${verb}`,
  ];
}

/** Pairs steps of one label in order; the rest were added or dropped. */
function stepChanges(before: Token[], after: Token[]): string[] {
  const added = [...after];
  const dropped: Token[] = [];
  const became: string[] = [];
  for (const token of before) {
    const at = added.findIndex(({ label }) => label === token.label);
    const [match] = at < 0 ? [] : added.splice(at, 1);
    if (!match) dropped.push(token);
    else if (match.text !== token.text) became.push(`${token.text} became ${match.text}`);
  }
  const changes = [
    ...became.slice(0, MOST_SAID),
    ...listOf(added, 'added'),
    ...listOf(dropped, 'dropped'),
  ];
  const [was, is] = [before, after].map((tokens) => tokens.map(({ text }) => text).join(' '));
  return changes.length > 0 || was === is ? changes : [`${was} became ${is}`];
}

function changeBetween(before: Cell, after: Cell): string {
  const became = (was: string | undefined, is: string | undefined, what = ''): string[] =>
    was === undefined || is === undefined || was === is ? [] : [`${what}${was} became ${is}`];
  const verdict = became(before.result, after.result);
  if (before.result === 'N/A' || after.result === 'N/A') return verdict.join();
  const asked = [...before.deciding.askedFacts, ...after.deciding.askedFacts];
  const [was, is] = [before.deciding.outcome, after.deciding.outcome];
  const text = became(was && showValue(was.text), is && showValue(is.text), "the user's text ");
  const status = became(was?.status, is?.status);
  const steps = stepChanges(tokensOf(before, asked), tokensOf(after, asked));
  return [...steps, ...(status.length > 0 ? status : text), ...verdict].join('; ');
}

/** What changed in each row, from each side to the next. */
export function changesOf({ rows, sides }: Report): Change[] {
  return rows.flatMap(({ scenario, cells }) => {
    const ran = sides.filter((side) => cells.has(side));
    return ran.slice(1).flatMap((to, at) => {
      const from = ran[at] as string;
      const words = changeBetween(cells.get(from) as Cell, cells.get(to) as Cell);
      return words ? [{ scenario, from, to, words }] : [];
    });
  });
}
