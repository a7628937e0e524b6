// Starts the browser that SIEVERT_BROWSER names, with an empty profile and no way to reach any other machine.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { fromEnvironment } from "./project.mjs";

/** Finds the packages that `scripts/setup.sh test` installs. */
export const requirePackage = createRequire(new URL("../../../target/node/", import.meta.url));

/** @type {typeof import("puppeteer-core")} */
const puppeteer = requirePackage("puppeteer-core");

export const BROWSER = fromEnvironment("SIEVERT_BROWSER");

/** Only a broken page takes this many milliseconds, however busy the machine is. */
export const PATIENCE = Number(process.env.SIEVERT_PATIENCE ?? 180) * 1000;

/** Puppeteer's own flags and preferences already switch off updates, sync and most reporting. */
const CHROMIUM_FLAGS = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-domain-reliability",
  "--disable-gpu",
  "--disable-quic",
  "--no-pings",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];
const FIREFOX_PREFERENCES = {
  "app.normandy.enabled": false,
  "browser.region.update.enabled": false,
  "browser.region.network.url": "",
  "datareporting.healthreport.documentServerURI": "",
  "dom.ipc.processPrelaunch.enabled": false,
  "dom.push.connection.enabled": false,
  "extensions.webservice.discoverURL": "",
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  "network.sntp.pools": "",
  "network.trr.mode": 5,
  "services.settings.server": "data:,#remote-settings-dummy/v1",
  "toolkit.telemetry.enabled": false,
  "toolkit.telemetry.server": "",
};

/** @param {string[]} names */
function onPath(...names) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  assert.ok(found, `${names[0]} is missing; \`scripts/setup.sh test\` installs it`);
  return found;
}

function launch() {
  const common = { headless: true, timeout: 180_000, defaultViewport: { width: 1280, height: 800 } };
  if (BROWSER === "firefox") {
    const executablePath = onPath("firefox-esr", "firefox");
    const env = { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1", MOZ_CRASHREPORTER_DISABLE: "1" };
    return puppeteer.launch({
      ...common,
      browser: "firefox",
      executablePath,
      env,
      extraPrefsFirefox: FIREFOX_PREFERENCES,
    });
  }
  return puppeteer.launch({
    ...common,
    executablePath: onPath("chromium", "chromium-browser", "google-chrome"),
    pipe: true,
    args: process.getuid?.() === 0 ? [...CHROMIUM_FLAGS, "--no-sandbox"] : CHROMIUM_FLAGS,
    // A user's browser limits how often a page may rewrite its address.
    ignoreDefaultArgs: ["--disable-ipc-flooding-protection"],
  });
}

export const browser = await launch();
