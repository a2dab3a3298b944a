// Says in words how each scenario went differently from one side to the next.
import { showValue } from '../verdicts/compare-facts.js';
import { stepNotation } from '../verdicts/notation.js';
import { isReplyFact, traitsOfLine, withUpstream } from '../model/labels.js';
import { fieldsText } from './expectation-text.js';
import type { Cell, Report } from './report.js';

const MAX_COMPARED_STEPS = 200;
const MAX_LISTED = 6;

export interface SideChange {
  scenario: string;
  from: string;
  to: string;
  /** One phrase for each difference, such as `P(-) became P(greet)`. */
  phrases: string[];
}

interface StepText {
  label: string;
  text: string;
}

/**
 * The deciding attempt's steps, with what the client sent. Facts from replies are left out, because
 * the server's answers vary between runs without the client having changed.
 */
function stepTextsOf({ deciding, capture: { vocabulary } }: Cell, asked: string[]): StepText[] {
  const steps = deciding.steps.filter(
    (step) => step.injected || deciding.lines.includes(step.requestLine),
  );
  return steps.slice(0, MAX_COMPARED_STEPS).map((step) => {
    const traits = traitsOfLine(vocabulary, step);
    const sent = Object.entries(step.facts).filter(([name]) => !isReplyFact(traits, name));
    const others = sent.filter(([name]) => asked.includes(name) && name !== traits.list);
    const notation = stepNotation({ ...step, facts: Object.fromEntries(sent) }, vocabulary);
    return {
      label: withUpstream(vocabulary, step.upstream, step.label),
      text: notation + fieldsText(Object.fromEntries(others)),
    };
  });
}

function describeSteps(steps: StepText[], verb: string): string[] {
  if (steps.length === 0) return [];
  const names = steps.slice(0, MAX_LISTED).map(({ text }) => text);
  if (steps.length > MAX_LISTED) names.push(`${steps.length - MAX_LISTED} more`);
  return [
    `${new Intl.ListFormat('en-GB').format(names)} ${steps.length > 1 ? 'were' : 'was'} ${verb}`,
  ];
}

/** Pairs the steps that share a label, in order. A step with no partner was added or dropped. */
function stepChanges(before: StepText[], after: StepText[]): string[] {
  const added = [...after];
  const dropped: StepText[] = [];
  const became: string[] = [];
  for (const step of before) {
    const at = added.findIndex(({ label }) => label === step.label);
    const [match] = at < 0 ? [] : added.splice(at, 1);
    if (!match) dropped.push(step);
    else if (match.text !== step.text) became.push(`${step.text} became ${match.text}`);
  }
  const changes = [
    ...became.slice(0, MAX_LISTED),
    ...describeSteps(added, 'added'),
    ...describeSteps(dropped, 'dropped'),
  ];
  const [earlier, later] = [before, after].map((steps) => steps.map(({ text }) => text).join(' '));
  return changes.length > 0 || earlier === later ? changes : [`${earlier} became ${later}`];
}

function changesBetween(before: Cell, after: Cell): string[] {
  const became = (earlier: string | undefined, later: string | undefined, what = ''): string[] =>
    earlier === undefined || later === undefined || earlier === later
      ? []
      : [`${what}${earlier} became ${later}`];
  const verdict = became(before.result, after.result);
  if (before.result === 'N/A' || after.result === 'N/A') return verdict;
  const asked = [...before.deciding.askedFacts, ...after.deciding.askedFacts];
  const [earlier, later] = [before.deciding.outcome, after.deciding.outcome];
  const text = became(
    earlier && showValue(earlier.text),
    later && showValue(later.text),
    "the user's text ",
  );
  const status = became(earlier?.status, later?.status);
  const steps = stepChanges(stepTextsOf(before, asked), stepTextsOf(after, asked));
  return [...steps, ...(status.length > 0 ? status : text), ...verdict];
}

/** What changed in each row, from each side to the next. */
export function changesOf({ rows, sides }: Report): SideChange[] {
  return rows.flatMap(({ scenario, cells }) => {
    const ran = sides.filter((side) => cells.has(side));
    return ran.slice(1).flatMap((to, at) => {
      const from = ran[at] as string;
      const phrases = changesBetween(cells.get(from) as Cell, cells.get(to) as Cell);
      return phrases.length > 0 ? [{ scenario, from, to, phrases }] : [];
    });
  });
}
