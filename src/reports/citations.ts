import type { AttemptLog } from '../verdicts/attempt-log.js';
import { expectedNotes } from '../model/scenario.js';
import type { Verdict } from '../model/summary.js';

const MAX_CITED_LINES = 100;

/**
 * The line numbers that an attempt's verdict rests on. A single range would not do, because
 * attempts that run side by side interleave their lines.
 */
export function citedLines(log: AttemptLog, verdict: Verdict | null): number[] {
  const steps = log.steps.filter(
    ({ label, upstream, injected }) => injected || log.compares(label, upstream),
  );
  const events = log.events.filter(
    (event) => log.expects(event) || (event.injected && event.action !== 'queued'),
  );
  const noteNames = [
    ...expectedNotes(log.expected ?? {}).map(({ name }) => name),
    ...(log.expected?.steps ?? []).map(({ during }) => during),
  ];
  const inReasons = (verdict?.reasons ?? []).join(' ').match(/(?<=\(L)\d+(?=\))/g) ?? [];
  const lines = [
    ...inReasons.map(Number).filter((line) => line >= log.start.seq && line <= log.lastLine),
    ...[...steps, ...log.unlabelled].flatMap((step) => [
      step.requestLine,
      step.faultLine,
      step.release?.line,
      step.responseLine,
    ]),
    ...log.notes.filter(({ name }) => noteNames.includes(name)).map(({ line }) => line),
    ...events.map(({ line }) => line),
  ].filter((line) => line !== undefined);
  const kept = [...new Set(lines)].slice(0, MAX_CITED_LINES).sort((left, right) => left - right);
  return kept.length > 0 ? kept : [log.start.seq];
}

/** Formats sorted line numbers as a citation, such as `after.ndjson:L21-L23, L30`. */
export function citation(file: string, lines: number[]): string {
  const ranges: string[] = [];
  for (let from = 0, to = 0; from < lines.length; from = ++to) {
    while (lines[to + 1] === (lines[to] ?? 0) + 1) to++;
    ranges.push(from === to ? `L${lines[from]}` : `L${lines[from]}-L${lines[to]}`);
  }
  return `${file}:${ranges.join(', ')}${lines.length === MAX_CITED_LINES ? ', and more' : ''}`;
}
