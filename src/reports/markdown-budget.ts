/** A part of a report. Its items are kept or left out one by one. */
export interface Section {
  /** What its items are, in the plural, for saying how many were left out. */
  what: string;
  /** The priority: sections with a lower rank get their space first. */
  rank: number;
  items: Iterable<string>;
  /** Adds the section's heading or table header around the items that fit. */
  wrap(body: string): string;
}

/** Characters reserved for the closing note that says what was left out. */
const OMISSION_NOTE_LENGTH = 800;

/** Joins the sections in the given order, leaving out items to stay within `characters`. */
export function fit(sections: Section[], characters: number): string {
  let room = characters - OMISSION_NOTE_LENGTH;
  const texts = new Map<Section, string>();
  const leftOut: string[] = [];
  for (const section of sections.toSorted((left, right) => left.rank - right.rank)) {
    const wrapperLength = section.wrap('').length;
    let body = '';
    let skipped = 0;
    for (const item of section.items) {
      if (wrapperLength + body.length + item.length <= room) body += item;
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
