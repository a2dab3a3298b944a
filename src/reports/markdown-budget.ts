/** A part of a report. Its items are kept or left out one by one. */
export interface Section {
  /** What its items are, in the plural, for saying how many were left out. */
  what: string;
  /** Sections get room in this order, lowest first. */
  rank: number;
  items: Iterable<string>;
  /** Sets the items that fit in their place. */
  wrap(body: string): string;
}

/** Enough to say what was left out. */
const APOLOGY_ROOM = 800;

/** The sections in their order, within so many characters, and what did not fit. */
export function fit(sections: Section[], characters: number): string {
  let room = characters - APOLOGY_ROOM;
  const texts = new Map<Section, string>();
  const leftOut: string[] = [];
  for (const section of sections.toSorted((left, right) => left.rank - right.rank)) {
    const frame = section.wrap('').length;
    let body = '';
    let skipped = 0;
    for (const item of section.items) {
      if (frame + body.length + item.length <= room) body += item;
      else skipped++;
    }
    texts.set(section, body && section.wrap(body));
    room -= texts.get(section)?.length ?? 0;
    if (skipped > 0) leftOut.push(`${skipped} ${section.what}`);
  }
  const text = sections.map((section) => texts.get(section)).join('');
  if (leftOut.length === 0) return text;
  const where = 'The `html` and `json` formats have them all.';
  return `${text}\n**Left out, to fit a pull-request comment:** ${leftOut.join(', ')}. ${where}\n`;
}
