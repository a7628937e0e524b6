// A throwaway project, and the real binary on it.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";

/** @typedef {{ id: string, file: string, function: string, operator: string, line: number, original: string, replacement: string, status: string, killed_by: string[] }} Mutant */

/** @param {string} name */
export function fromEnvironment(name) {
  const value = process.env[name];
  assert.ok(value, `${name} is not set; run these scripts with \`cargo test --test reports browser\``);
  return value;
}

export class Project {
  /** @param {string} root */
  constructor(root) {
    this.root = root;
  }

  /** One that `prepare.mjs` makes. Scenarios only read it. @param {string} name */
  static fixture(name) {
    return new Project(join(fromEnvironment("SIEVERT_FIXTURES"), name));
  }

  static empty() {
    return new Project(mkdtempSync(join(fromEnvironment("SIEVERT_FIXTURES"), "project-")));
  }

  /** With its store, but without the builds, which hold their own paths. @param {string} name */
  static copyOf(name) {
    const project = Project.empty();
    const filter = (/** @type {string} */ path) => !path.endsWith("private-copies");
    cpSync(Project.fixture(name).root, project.root, { recursive: true, filter });
    return project;
  }

  /** @param {string} path @param {string | Buffer} text */
  write(path, text) {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), text);
  }

  /** @param {string} path */
  read(path) {
    return readFileSync(join(this.root, path), "utf8");
  }

  /** Sievert with these arguments, in shell quoting. It must succeed. @param {string} words */
  sievert(words, input = "") {
    const options = { cwd: this.root, input, maxBuffer: 1 << 26 };
    const run = spawnSync("sh", ["-c", `exec "$0" ${words}`, fromEnvironment("SIEVERT")], options);
    const [stdout, stderr] = [String(run.stdout), String(run.stderr)];
    assert.equal(run.status, 0, `sievert ${words}\n${stdout}\n${stderr}`);
    return { stdout, stderr };
  }

  /** @param {string} words */
  jsonLines(words) {
    const lines = this.sievert(`${words} --json`).stdout.split("\n").filter(Boolean);
    return lines.map((line) => JSON.parse(line));
  }

  /** @returns {Mutant[]} */
  mutants(flags = "") {
    return this.jsonLines(`${flags} mutant list`);
  }

  /** @param {string} replacement */
  mutant(replacement, flags = "") {
    const found = this.mutants(flags).find((mutant) => mutant.replacement === replacement);
    assert.ok(found, `no mutant gives ${replacement}`);
    return found;
  }

  /** @returns {{ number: number, args: string[], stdin: string, label: string }[]} */
  cases() {
    return this.jsonLines("case list");
  }

  /** Starts `sievert ui` until the test ends, and returns its address. @param {import("node:test").TestContext} test @param {string[]} flags */
  async serve(test, ...flags) {
    const server = spawn(fromEnvironment("SIEVERT"), [...flags, "ui"], {
      cwd: this.root,
      stdio: ["ignore", "pipe", "ignore"],
    });
    const ended = once(server, "exit");
    const stop = async () => {
      server.kill("SIGINT");
      await ended;
    };
    test.after(stop);
    const [address] = await once(createInterface(server.stdout), "line");
    return { address: String(address), stop };
  }
}
