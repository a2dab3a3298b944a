// Describes the package's exports by their structure, so that moving or renaming a module changes nothing.
import { join } from 'node:path';
import ts from 'typescript';
import { root } from './proxy.js';

const entry = join(root, 'dist/index.d.ts');
const program = ts.createProgram([entry], {
  strict: true,
  module: ts.ModuleKind.NodeNext,
  target: ts.ScriptTarget.ES2023,
  lib: ['lib.es2023.d.ts'],
  types: ['node'],
  typeRoots: [join(root, 'node_modules/@types')],
});
const checker = program.getTypeChecker();

const exported = checker
  .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry)))
  .map((alias) => {
    const symbol = alias.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias;
    const isType = symbol.flags & ts.SymbolFlags.Type;
    return {
      name: alias.name,
      type: isType ? checker.getDeclaredTypeOfSymbol(symbol) : checker.getTypeOfSymbol(symbol),
      classType: symbol.flags & ts.SymbolFlags.Class ? checker.getTypeOfSymbol(symbol) : undefined,
    };
  })
  .sort((left, right) => left.name.localeCompare(right.name, 'en'));
const exportedNames = new Map(exported.map(({ name, type }) => [type, name]));

const byCodeUnit = (left, right) => Number(left > right) - Number(left < right);

/** A named type of JavaScript or Node, such as Promise or AbortSignal. */
function isBuiltIn({ name, declarations = [] } = {}) {
  const isFromLibrary = (node) =>
    /typescript\/lib|@types\/node/.test(node.getSourceFile().fileName);
  return name !== '__type' && declarations.some(isFromLibrary);
}

function isPublic({ name, valueDeclaration }) {
  const hidden = ts.ModifierFlags.Private | ts.ModifierFlags.Protected;
  const modifiers = valueDeclaration ? ts.getCombinedModifierFlags(valueDeclaration) : 0;
  return !name.startsWith('#') && !(modifiers & hidden);
}

/** The compiler gives a well-known symbol a number that differs from one build to the next. */
const nameOf = ({ name }) => name.replace(/^__@(\w+)@\d+$/, '[Symbol.$1]');

function describeSignature(signature, parents) {
  const parameters = signature.parameters.map((parameter) =>
    describe(checker.getTypeOfSymbol(parameter), parents),
  );
  return `(${parameters.join(', ')}) => ${describe(signature.getReturnType(), parents)}`;
}

function describeMembers(type, parents) {
  const properties = checker
    .getPropertiesOfType(type)
    .filter(isPublic)
    .map((property) => {
      const name = nameOf(property);
      const mark = property.flags & ts.SymbolFlags.Optional ? '?' : '';
      return `${name}${mark}: ${describe(checker.getTypeOfSymbol(property), parents)}`;
    });
  const indexes = checker
    .getIndexInfosOfType(type)
    .map((index) => `[${describe(index.keyType, parents)}]: ${describe(index.type, parents)}`);
  const calls = type.getCallSignatures().map((call) => describeSignature(call, parents));
  if (calls.length === 1 && properties.length === 0) return calls[0];
  const members = [...calls, ...indexes, ...properties].sort(byCodeUnit);
  return members.length === 0 ? '{}' : `{\n${members.join('\n').replace(/^/gm, '  ')}\n}`;
}

/** `parents` are the types that enclose this one. An exported type is spelt out only at the top. */
function describe(type, parents) {
  if (parents.length > 0 && exportedNames.has(type)) return exportedNames.get(type);
  if (parents.includes(type)) return '(recursive)';
  const inside = [...parents, type];
  const describeAll = (types) => types.map((each) => describe(each, inside));
  // A generic type such as RecordOf<Type> has no members until it is given its argument.
  if (type.aliasSymbol && type.aliasTypeArguments?.some((each) => each.isTypeParameter()))
    return `${type.aliasSymbol.name}<…>`;
  if (type.isUnion()) return [...new Set(describeAll(type.types))].sort(byCodeUnit).join(' | ');
  if (!(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection)))
    return checker.typeToString(type);
  if (checker.isTupleType(type))
    return `[${describeAll(checker.getTypeArguments(type)).join(', ')}]`;
  if (!isBuiltIn(type.symbol)) return describeMembers(type, inside);
  const typeArguments = describeAll(checker.getTypeArguments(type));
  return nameOf(type.symbol) + (typeArguments.length > 0 ? `<${typeArguments.join(', ')}>` : '');
}

/** Every action has the same `match`, for example. Spelling it out once keeps the diffs short. */
function shortenRepeats(text, lastByName = new Map()) {
  const multilineProperty = /^( +)(\w+\??): (.*\{\n(?:\1[ }].*\n)+)/gm;
  return text.replace(multilineProperty, (_all, indent, name, type) => {
    const unindented = type.replace(/^ +/gm, '');
    const isRepeat = lastByName.get(name) === unindented;
    lastByName.set(name, unindented);
    return `${indent}${name}: ${isRepeat ? '(as above)\n' : shortenRepeats(type, lastByName)}`;
  });
}

export function describeExports() {
  const text = exported
    .map(({ name, type, classType }) => {
      const constructors = (classType?.getConstructSignatures() ?? []).map(
        (signature) => `new ${name}${describeSignature(signature, [classType])}\n`,
      );
      return `${constructors.join('')}${name} = ${describe(type, [])}\n`;
    })
    .join('\n');
  return shortenRepeats(text);
}
