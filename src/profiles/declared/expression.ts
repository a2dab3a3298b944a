import {
  compile,
  getRegisteredFunctions,
  TreeInterpreter,
  type JSONValue,
} from '@jmespath-community/jmespath';
import { errorFacts } from '../../model/errors.js';
import { isObject } from '../../model/json.js';
import { unknownWord } from '../../model/suggest.js';

type Node = ReturnType<typeof compile>;

/**
 * What expressions may read: each source, such as `request`, with its parts, such as `headers`.
 * Null allows any part.
 */
export type Sources = Record<string, string[] | null>;

/**
 * The field paths that an expression reads, each up to its first step that is not a plain field.
 * `response.body.items[0].id` gives `response.body.items`. An empty path means everything.
 */
function pathsRead(node: Node): string[][] {
  const plain = plainPath(node);
  if (plain) return [plain];
  switch (node.type) {
    // The right side of these reads the left side's result, so only the left side reads the
    // traffic.
    case 'Subexpression':
    case 'Pipe':
    case 'IndexExpression':
    case 'Projection':
    case 'ValueProjection':
    case 'FilterProjection':
      return pathsRead(node.left);
    case 'ExpressionReference':
      return [];
    default:
      return childrenOf(node).flatMap(pathsRead);
  }
}

function plainPath(node: Node): string[] | undefined {
  if (node.type === 'Field') return [node.name];
  if (node.type === 'Current' || node.type === 'Identity' || node.type === 'Root') return [];
  if (node.type !== 'Subexpression' && node.type !== 'Pipe') return undefined;
  const [left, right] = [plainPath(node.left), plainPath(node.right)];
  return left && right && [...left, ...right];
}

function childrenOf(node: Node): Node[] {
  if (node.type === 'Literal') return [];
  const values: unknown[] = Object.values(node).flat();
  return values.filter((value): value is Node => isObject(value) && 'type' in value);
}

const allNodes = (node: Node): Node[] => [node, ...childrenOf(node).flatMap(allNodes)];

/** A JMESPath expression, and which parts of the traffic it reads. */
export class Expression {
  #tree: Node;
  #paths: string[][];

  /**
   * Throws a message for the user if the expression is invalid or reads something that cannot
   * exist.
   */
  constructor(text: string, sources: Sources) {
    try {
      this.#tree = compile(text);
    } catch (error) {
      const hint = /\w-\w/.test(text) ? '; a name with a hyphen needs double quotes' : '';
      throw new Error(`not valid JMESPath (${errorFacts(error).message})${hint}`);
    }
    const nodes = allNodes(this.#tree);
    this.#paths = pathsRead(this.#tree);
    if (nodes.some(({ type }) => type === 'Root')) this.#paths.push([]);
    const functions = getRegisteredFunctions();
    for (const node of nodes) {
      if (node.type === 'Function' && !functions.includes(node.name))
        throw new Error(unknownWord('function', node.name, functions));
    }
    for (const path of this.#paths) checkPath(path, sources, text);
  }

  reads(...wanted: string[]): boolean {
    return this.#paths.some((path) => wanted.every((name, at) => (path[at] ?? name) === name));
  }

  /** Whether it names a field inside this part of the traffic. */
  readsFieldOf(...part: string[]): boolean {
    return this.#paths.some(
      (path) => path.length > part.length && part.every((name, at) => path[at] === name),
    );
  }

  /** The path of fields, if the expression is only that, as `request.query.page` is. */
  get path(): string[] | undefined {
    return plainPath(this.#tree);
  }

  /** Returns null if it finds nothing, and throws if it cannot be applied to this traffic. */
  evaluate(traffic: object): unknown {
    return TreeInterpreter.search(this.#tree, traffic as JSONValue);
  }
}

function checkPath([source, part, name]: string[], sources: Sources, text: string): void {
  if (source === undefined) return;
  if (!Object.hasOwn(sources, source)) {
    const hint = `; a name with a hyphen needs double quotes`;
    const problem = unknownWord('source', source, Object.keys(sources));
    throw new Error(text.includes(`-${source}`) ? problem + hint : problem);
  }
  const parts = sources[source];
  if (part !== undefined && parts && !parts.includes(part))
    throw new Error(unknownWord(`part of ${source}`, part, parts));
  if (parts && part === 'headers' && name !== undefined && name !== name.toLowerCase())
    throw new Error(`header names are in lower case here; write "${name.toLowerCase()}"`);
}
