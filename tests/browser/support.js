// Servers and a browser for the tests. Everything listens on loopback, at a port that the system chooses.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

export const build = process.env.WPCRON_BUILD ?? "build";
/** Monday 2030-01-07, 00:00 UTC; 01:00 in the browser's zone. */
export const T = 1893974400;
export const HOUR = 3600;
export const MARKUP = `<img src=x onerror="window.hacked=1"><b id=bold>'&amp;</b></script>`;
export const READ_TOKEN = "reader-0123456789";
export const TRIGGER_TOKEN = "pinger-0123456789";

const PATIENCE_MS = 20000;

let launched;
const folders = [];
after(async () => {
  await (await launched)?.close();
  for (const folder of folders) rmSync(folder, { recursive: true });
});

/** Repeats `look` until it gives `expected`, or text that matches it. */
export async function eventually(look, expected) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(25)) {
    try {
      const seen = await look();
      return expected instanceof RegExp ? assert.match(seen, expected) : assert.deepEqual(seen, expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export const shows = (locator, expected) => eventually(() => locator.textContent(), expected);
export const lists = (locator, expected) => eventually(() => locator.allTextContents(), expected);

export function scratch() {
  folders.push(mkdtempSync(join(tmpdir(), "wpcron-")));
  return folders.at(-1);
}

/** Starts a program that prints a link. By the end of the test it must have ended well. */
export async function startServer(t, command, { env = {}, signal } = {}) {
  const child = spawn(command[0], command.slice(1), {
    env: { ...process.env, ...env },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exit = once(child, "exit");
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const stop = async () => {
    if (signal) child.kill(signal);
    else child.stdin.end();
    assert.deepEqual(await exit, [0, null]);
  };
  t.after(stop);
  const link = /http:\/\/127\.0\.0\.1:\S+/.exec((await lines.next()).value)[0];
  const tell = async (line) => {
    child.stdin.write(`${line}\n`);
    return Number((await lines.next()).value);
  };
  return { link, origin: new URL(link).origin, token: new URL(link).searchParams.get("token"), tell, stop };
}

/** host.c, with callbacks for the given hooks, and the API as a script would use it. */
export async function startHost(t, hooks = []) {
  const host = await startServer(t, [`${build}/tests/browser/host`], {
    env: { TITLE: MARKUP, READ_TOKEN, TRIGGER_TOKEN },
  });
  const call = async (path, options) => {
    const headers = { Authorization: `Bearer ${host.token}`, "Content-Type": "application/json" };
    const answer = await (
      await fetch(`${host.origin}/api/${path}`, { headers, signal: AbortSignal.timeout(PATIENCE_MS), ...options })
    ).json();
    assert.ok(answer.rows, answer.message);
    return answer.rows;
  };
  await host.tell(`clock ${T}`);
  for (const hook of hooks) await host.tell(`handle ${hook}`);
  const change = async (name, fields) => (await call(name, { method: "POST", body: JSON.stringify(fields) }))[0];
  const read = (name, query = {}) => call(`${name}?${new URLSearchParams(query)}`);
  return {
    ...host,
    read,
    change,
    add: (hook, fields = {}) => change("event.add", { hook, time: T + HOUR, ...fields }),
    events: async (field, query) => (await read("event.list", query)).map((event) => event[field]),
  };
}

/** A page that fails the test if it throws, breaks its policy, makes markup of text or asks another origin. */
export async function openBrowser(t, origins, options = {}) {
  launched ??= chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  const context = await (await launched).newContext({ timezoneId: "Europe/Berlin", ...options });
  const page = await context.newPage();
  const faults = [];
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on("request", (request) => origins.includes(new URL(request.url()).origin) || faults.push(request.url()));
  t.after(async () => {
    const injected = await page.locator("#bold, img[src=x]").count();
    await context.close();
    assert.deepEqual({ faults, injected }, { faults: [], injected: 0 });
  });
  // The page's timers run as usual, but can be made to jump.
  await page.clock.install();
  return Object.assign(page, {
    faults,
    button: (name) => page.getByRole("button", { name, exact: true }),
    link: (name) => page.getByRole("link", { name }),
    field: (name) => page.getByRole("dialog").getByLabel(name, { exact: true }),
    confirm: (name) => page.getByRole("dialog").getByRole("button", { name, exact: true }).click(),
    hooks: page.locator("tbody .disclosure"),
    toast: page.locator(".toast"),
    /** Lets time pass until the page asks for data again. */
    refresh: () =>
      eventually(async () => {
        const asked = page.waitForRequest(/\/api\//, { timeout: 1500 });
        await Promise.all([asked, page.clock.fastForward("02:00")]);
        return true;
      }, true),
  });
}

export async function openPage(t, host, view = "", options = {}) {
  const page = await openBrowser(t, [host.origin], options);
  await page.goto(`${host.link}#/${view}`);
  await page.locator("main:not([aria-busy]) .view").waitFor();
  return page;
}
