// Starts the report that is one file.

import { part } from "./dom.js";
import { app, render } from "./frame.js";
import { unpack } from "./results.js";

app.results = unpack(part("data").textContent ?? "");
render();
