// A Svix client that checks the result of each call against the return type in the SDK's TypeScript declarations.
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { Svix } from "svix";
import ts from "typescript";

const declarationPath = fileURLToPath(import.meta.resolve("svix")).replace(/\.mjs$/, ".d.mts");
const program = ts.createProgram([declarationPath], { strict: true, lib: ["lib.es5.d.ts"], types: [] });
const checker = program.getTypeChecker();
const moduleSymbol = checker.getSymbolAtLocation(program.getSourceFile(declarationPath));
const clientType = checker.getDeclaredTypeOfSymbol(
  checker.getAliasedSymbol(checker.getExportsOfModule(moduleSymbol).find((symbol) => symbol.name === "Svix")),
);

/** @type {(type: ts.Type, name: string) => ts.Type} */
const getPropertyType = (type, name) => checker.getTypeOfSymbol(type.getProperty(name));

/** @type {[ts.TypeFlags, (value: unknown) => boolean][]} */
const primitivePredicates = [
  [ts.TypeFlags.Any | ts.TypeFlags.Unknown, (value) => value !== undefined],
  [ts.TypeFlags.Void | ts.TypeFlags.Undefined, (value) => value === undefined],
  [ts.TypeFlags.Null, (value) => value === null],
  [ts.TypeFlags.String, (value) => typeof value === "string"],
  [ts.TypeFlags.Number, (value) => typeof value === "number"],
  [ts.TypeFlags.BooleanLike, (value) => typeof value === "boolean"],
];

/**
 * Returns the path of each part of value that does not have its declared type.
 * @type {(value: any, type: ts.Type, path: string) => string[]}
 */
function listMismatches(value, type, path) {
  if (type.isUnion()) {
    const results = type.types.map((member) => listMismatches(value, member, path));
    return results.some((result) => result.length === 0) ? [] : results.at(-1);
  }
  let isValid = primitivePredicates.find(([flags]) => type.flags & flags)?.[1];
  if (type.isLiteral()) isValid = () => value === type.value;
  if (type.symbol?.name === "Date") isValid = () => value instanceof Date && value.getTime() > 0;
  if (isValid) return isValid(value) ? [] : [path];
  if (typeof value !== "object" || value === null || Array.isArray(value) !== checker.isArrayType(type)) return [path];
  const itemType = type.getNumberIndexType() ?? type.getStringIndexType();
  if (itemType) return Object.entries(value).flatMap(([key, item]) => listMismatches(item, itemType, `${path}.${key}`));
  return type.getProperties().flatMap(({ name }) => listMismatches(value[name], getPropertyType(type, name), `${path}.${name}`));
}

/** @type {(apiName: string, methodName: string, result: unknown) => string[]} */
export function listResultMismatches(apiName, methodName, result) {
  const [signature] = getPropertyType(getPropertyType(clientType, apiName), methodName).getCallSignatures();
  return listMismatches(result, checker.getTypeArguments(signature.getReturnType())[0], `${apiName}.${methodName}`);
}

/** @type {(serverUrl: string, token: string) => Svix} */
export function createCheckedClient(serverUrl, token) {
  const client = new Svix(token, { serverUrl, numRetries: 0 });
  const wrapMethod = (apiName, methodName) => async (...args) => {
    const result = await client[apiName][methodName](...args);
    assert.deepEqual(listResultMismatches(apiName, methodName, result), []);
    return result;
  };
  return new Proxy({}, { get: (_, apiName) => new Proxy({}, { get: (_, methodName) => wrapMethod(apiName, methodName) }) });
}
