// The page as the shipped programs offer it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { build, eventually, lists, MARKUP, openBrowser, scratch, shows, startServer } from "./support.js";

const PASSWORD = "correct horse";
const TOKEN = "configured-0123456789";

test("the HTTP example mounts the page below /admin, behind its own login", async (t) => {
  const env = { BLOG_PASSWORD: PASSWORD };
  const { origin } = await startServer(t, [`${build}/examples/http`, scratch(), "0"], { env, signal: "SIGTERM" });
  const posts = async () => (await (await fetch(origin)).json()).posts;
  const signedIn = (password) => ({ headers: { Authorization: `Basic ${btoa(`admin:${password}`)}` } });

  for (const options of [{}, signedIn("wrong"), signedIn("")])
    assert.equal((await fetch(`${origin}/admin/cron/api/event.list`, options)).status, 401);
  assert.equal((await fetch(`${origin}/admin/cron/wp-cron.php`)).status, 200);
  await fetch(`${origin}/posts?${new URLSearchParams({ title: MARKUP, in: 3600 })}`, { method: "POST" });

  const page = await openBrowser(t, [origin], { httpCredentials: { username: "admin", password: PASSWORD } });
  await page.goto(`${origin}/admin/cron#/events`);
  await lists(page.hooks, ["heartbeat", "publish_post"]);
  assert.equal(page.url(), `${origin}/admin/cron/#/events`);
  assert.deepEqual(await posts(), []);
  await page.button("Run now: publish_post").click();
  await eventually(posts, [MARKUP]);
  await page.link("Schedules").click();
  await shows(page.locator("tbody tr").first(), /five_seconds.*The host's code/);
});

test("the HTTP example has no admin page until it has a password", async (t) => {
  const env = { BLOG_PASSWORD: "" };
  const { origin } = await startServer(t, [`${build}/examples/http`, scratch(), "0"], { env, signal: "SIGTERM" });
  const headers = { Authorization: `Basic ${btoa("admin:")}` };

  assert.equal((await fetch(`${origin}/admin/cron/`, { headers })).status, 401);
});

test("the demo opens on a week of history", async (t) => {
  const store = scratch();
  const command = [
    `${build}/examples/admin_demo`,
    store,
    `${build}/wpcron`,
    "serve",
    `--store=${store}`,
    "--name=shop",
    "--port=0",
  ];
  const { link, origin } = await startServer(t, command, { signal: "SIGTERM" });
  const page = await openBrowser(t, [origin]);

  await page.goto(link);
  await shows(page.locator(".findings"), /export_ledger/);
  await shows(page.locator(".legend .complete"), /^1,\d\d\d complete$/);
  await page.locator(".timeline").getByRole("link", { name: "backup_database" }).waitFor();
  await lists(page.locator(".verdict button"), ["Pause all"]);
});

test("wpcron serve keeps a configured token to itself, and takes the manual's wget line", async (t) => {
  const store = `--store=${scratch()}`;
  const wpcron = (words, env) =>
    spawnSync(`${build}/wpcron`, [...words, store], {
      env: { ...process.env, ...env },
      encoding: "utf8",
      timeout: 20000,
    });
  assert.equal(wpcron(["event", "schedule", "job", "+1 hour"]).status, 0);
  const { link, origin } = await startServer(
    t,
    [`${build}/wpcron`, "serve", store, "--port=0", "--host=cron.localhost"],
    { env: { WPCRON_TOKEN: TOKEN }, signal: "SIGINT" },
  );
  const wget = (token, ...more) =>
    spawnSync("wget", ["-q", "-O", "/dev/null", "--no-proxy", ...more, `${origin}/wp-cron.php?token=${token}`]).status;

  assert.equal(link, `${origin}/`);
  assert.equal(wget(TOKEN), 0);
  assert.equal(wget(TOKEN, "--header=Host: cron.localhost"), 0);
  assert.notEqual(wget("wrong"), 0);
  for (const [options, env, cause] of [
    [["--port=0"], { WPCRON_TOKEN: "short" }, /16 to 256/],
    [["--port=0"], { WPCRON_TOKEN: TOKEN, WPCRON_READ_TOKEN: TOKEN }, /must differ/],
    [["--port=0", "--address=not an address"], {}, /numeric address/],
    [[`--port=${new URL(origin).port}`], {}, /in use/],
  ]) {
    const { status, stderr } = wpcron(["serve", ...options], env);
    assert.equal(status, 1);
    assert.match(stderr, cause);
  }
});
