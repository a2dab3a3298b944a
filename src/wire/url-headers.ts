/** The headers that a client may follow, by their names in lower case, and where each has its URLs. */
export const urlsIn: ReadonlyMap<string, RegExp> = new Map([
  ['location', /.+/gs],
  ['content-location', /.+/gs],
  ['operation-location', /.+/gs],
  ['link', /(?<=<)[^<>]+/g],
  ['refresh', /(?<=url ?= ?['"]?)[^'" ][^'"]*/gi],
]);
