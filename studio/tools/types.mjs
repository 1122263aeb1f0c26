// Writes the API's types from the OpenAPI document of a xiloop binary: `npm run types -- PATH`, or $XILOOP.

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import openapiTS, { astToString } from "openapi-typescript";

const binary = process.argv[2] ?? process.env.XILOOP ?? "xiloop";
const document = JSON.parse(execFileSync(binary, ["schema", "--openapi"], { encoding: "utf8" }));
// Any JSON is `unknown`, and a key with a default may be left out of a request.
const types = await openapiTS(document, { emptyObjectsUnknown: true, defaultNonNullable: false });
writeFileSync(new URL("../src/api/openapi.d.ts", import.meta.url), astToString(types));
