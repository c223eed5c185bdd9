import { runScenario } from "./client.mts";

console.log(...(await runScenario(...process.argv.slice(2))));
