import { isSkillRead } from '../model/labels.js';
import type { Step } from '../model/summary.js';

const MOST_SHOWN = 6;

function showList(ids: string[], mentioned: ReadonlySet<string>): string {
  if (ids.length <= MOST_SHOWN) return ids.join(',');
  const notable = ids.filter((id) => mentioned.has(id));
  const shown = (notable.length > 0 ? notable : ids).slice(0, MOST_SHOWN);
  return `${shown.join(',')},+${ids.length - shown.length}`;
}

/** One step as people read it: `S1=[greet]`, `S2*:error`, `P(greet)`. */
export function stepNotation(
  { label, injected, result, facts }: Pick<Step, 'label' | 'injected' | 'result' | 'facts'>,
  mentioned: ReadonlySet<string> = new Set(),
): string {
  let detail = '';
  if (label === 'P') {
    const skills = facts.skills ? showList(facts.skills, mentioned) || '-' : '?';
    detail = `(${skills})${facts.delivery ? `+${facts.delivery}` : ''}`;
  } else if (isSkillRead(label) && facts.skills) {
    detail = `=[${showList(facts.skills, mentioned)}]`;
  }
  return `${label}${injected ? '*' : ''}${detail}${result === 'ok' ? '' : `:${result}`}`;
}

/** The `$name` mentions in a message. */
export function mentionsIn(text: string): string[] {
  const found = [...text.matchAll(/(?<!\S)\$([A-Za-z_][\w-]*(?:[.:/][\w-]+)*)/g)];
  return [...new Set(found.map(([, name = '']) => name))];
}
