/**
 * The headers whose URLs a client may follow, each with a pattern that finds the URLs in its value.
 */
export const urlsIn: ReadonlyMap<string, RegExp> = new Map([
  ['location', /.+/gs],
  ['content-location', /.+/gs],
  ['operation-location', /.+/gs],
  ['link', /(?<=<)[^<>]+/g],
  ['refresh', /(?<=url ?= ?['"]?)[^'" ][^'"]*/gi],
]);
