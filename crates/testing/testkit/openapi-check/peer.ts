// Holds exchanges to an OpenAPI description, by default GitHub's: `node peer.js FILE [DESCRIPTION]`.
// FILE is a JSON list of exchanges. It prints what is off, and fails if anything is.

import { readFileSync } from "node:fs";
import Ajv from "ajv";

type Exchange = { method: string; route: string; query: string[]; sent: unknown; status: number; answer: unknown };
type Content = { content?: Record<string, { schema: object }>; $ref?: string };
type Parameter = { name?: string; $ref?: string };
type Operation = { parameters?: Parameter[]; requestBody?: Content; responses: Record<string, Content> };

const file = process.argv[3] ?? require.resolve("@octokit/openapi/generated/api.github.com.json");
// In OpenAPI 3.0 `nullable` means nothing without a `type` beside it, and Ajv refuses it there.
const description = JSON.parse(readFileSync(file, "utf8"), (_, value) =>
  value?.nullable && !value.type ? { ...value, nullable: undefined } : value,
);
const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false });

function resolve<T extends { $ref?: string }>(node: T): T {
  return node.$ref?.split("/").slice(1).reduce((at, name) => at[name], description) ?? node;
}

const compiled = new Map<object, ReturnType<Ajv["compile"]>>();

function faultsOf(body: Content | undefined, value: unknown): string[] {
  const schema = body && resolve(body).content?.["application/json"]?.schema;
  if (!schema) return value === null ? [] : ["a body that the description does not have"];
  const validate = compiled.get(schema) ?? ajv.compile({ ...schema, components: { schemas: description.components.schemas } });
  compiled.set(schema, validate);
  return validate(value) ? [] : [ajv.errorsText(validate.errors)];
}

function check({ method, route, query, sent, status, answer }: Exchange): string[] {
  const operation: Operation | undefined = description.paths[route]?.[method.toLowerCase()];
  if (!operation) return ["no such operation"];
  const known = (operation.parameters ?? []).map((parameter) => resolve(parameter).name);
  const response = operation.responses[status] ?? operation.responses[`${Math.floor(status / 100)}XX`] ?? operation.responses.default;
  return [
    ...query.filter((name) => !known.includes(name)).map((name) => `no parameter ${name}`),
    ...faultsOf(operation.requestBody, sent),
    ...(response ? faultsOf(response, answer) : [`no status ${status}`]),
  ];
}

const exchanges: Exchange[] = JSON.parse(readFileSync(process.argv[2], "utf8"));
const faults = exchanges.flatMap((one) => check(one).map((fault) => `${one.method} ${one.route}: ${fault}`));
faults.forEach((fault) => console.error(fault));
process.exitCode = faults.length > 0 ? 1 : 0;
