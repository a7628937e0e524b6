// Starts the report that is one file.

import { part } from "./dom.js";
import { startPage } from "./frame.js";
import { unpack } from "./results.js";
import { card, note } from "./widgets.js";

const results = unpack(JSON.parse(part("data").textContent ?? ""));
startPage({ results: () => results, withoutMutants: () => card("No mutants", note("This test session has none.")) });
