// Suggests the word that a user probably meant.
import { distance } from 'fastest-levenshtein';

const LONGEST_SHOWN = 80;
const MOST_LISTED = 20;

const sortedLetters = (text: string): string => text.split('').sort().join('');

export function nearestWord(word: string, candidates: Iterable<string>): string | undefined {
  const typed = word.slice(0, LONGEST_SHOWN).toLowerCase();
  let nearest: string | undefined;
  let least = Math.max(2, Math.round(typed.length * 0.4)) + 1;
  for (const candidate of candidates) {
    const known = candidate.toLowerCase();
    let cost = distance(typed, known);
    // Swapped letters and a word cut short are more likely typos than their edit distance suggests.
    if (sortedLetters(typed) === sortedLetters(known)) cost = Math.min(cost, 0.5);
    if (typed.length > 2 && known.startsWith(typed)) cost = Math.min(cost, 1.5);
    if (cost < least) [nearest, least] = [candidate, cost];
  }
  return nearest;
}

/** The candidate that differs from the word by one letter, or by two swapped letters. */
export function typoOf(word: string, candidates: string[]): string | undefined {
  const typed = word.slice(0, LONGEST_SHOWN).toLowerCase();
  return candidates.find((candidate) => {
    const known = candidate.toLowerCase();
    const cost = distance(typed, known);
    return cost <= 1 || (cost === 2 && sortedLetters(typed) === sortedLetters(known));
  });
}

export function unknownWord(kind: string, word: string, candidates: Iterable<string>): string {
  const known = [...candidates];
  const problem = `unknown ${kind} ${JSON.stringify(word.slice(0, LONGEST_SHOWN))}`;
  const nearest = nearestWord(word, known);
  if (nearest !== undefined) return `${problem}; did you mean "${nearest}"?`;
  if (known.length === 0 || known.length > MOST_LISTED) return problem;
  return `${problem}; expected one of: ${known.join(', ')}`;
}
