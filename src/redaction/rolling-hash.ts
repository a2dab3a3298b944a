const BASE = 0x01000193;

export function hashOf(text: string, start = 0, end = text.length): number {
  let hash = 0;
  for (let at = start; at < end; at++) hash = (Math.imul(hash, BASE) + text.charCodeAt(at)) | 0;
  return hash;
}

/** Gives `hashOf` a stretch that only moves forward, at the cost of the distance that it moves. */
export function rollingHash(text: string, length: number): (start: number) => number {
  let [hash, end, weight] = [0, 0, 1];
  for (let count = 0; count < length; count++) weight = Math.imul(weight, BASE);
  return (start) => {
    if (start >= end) [hash, end] = [hashOf(text, start, start + length), start + length];
    for (; end < start + length; end++) {
      const left = Math.imul(weight, text.charCodeAt(end - length));
      hash = (Math.imul(hash, BASE) + text.charCodeAt(end) - left) | 0;
    }
    return hash;
  };
}
