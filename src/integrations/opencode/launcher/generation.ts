/** OpenCode's major version. 1.x and 2.x have different routes, events and settings. */
export type Generation = 1 | 2;
