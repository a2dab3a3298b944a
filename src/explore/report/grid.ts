import { faults } from '../faults/index.js';
import type { ReportedTrial } from './trials.js';

/** A table of trials, with a row for each step or event and a column for each fault. */
export interface Grid {
  noun: 'Step' | 'Event';
  faults: string[];
  /** A cell is null where the fault was not planned. */
  rows: { place: string; cells: (ReportedTrial | null)[] }[];
}

export const titleOf = ({ noun }: Grid): string => `${noun}s by faults`;

function gridOf(noun: Grid['noun'], all: ReportedTrial[], usualPlaces: string[]): Grid {
  const trials = all.filter(({ on }) => on === noun.toLowerCase());
  const columns = faults
    .map(({ name }) => name)
    .filter((name) => trials.some(({ fault }) => fault === name));
  // The places that only a fault leads to come last, sorted so that sharding does not move them.
  const places = new Set([...usualPlaces, ...trials.map(({ place }) => place).sort()]);
  const rows = [...places].flatMap((place) => {
    const inRow = trials.filter((trial) => trial.place === place);
    const cells = columns.map((name) => inRow.find(({ fault }) => fault === name) ?? null);
    return inRow.length > 0 ? [{ place, cells }] : [];
  });
  return { noun, faults: columns, rows };
}

export function gridsOf(trials: ReportedTrial[], usualPlaces: string[]): Grid[] {
  const grids = [gridOf('Step', trials, usualPlaces), gridOf('Event', trials, usualPlaces)];
  return grids.filter(({ rows }) => rows.length > 0);
}
