import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, HOUR, lists, MARKUP, openPage, shows, startHost, T } from "./support.js";

/** Three runs an hour apart, of which the second fails, and a cancellation. */
async function hostWithHistory(t) {
  const host = await startHost(t, ["early", "broken", "recent"]);
  const runs = [
    ["early", { group: "mail" }],
    ["broken", { args: { log: `said ${MARKUP}`, fail: MARKUP } }],
    ["recent", {}],
  ];
  for (const [index, [hook, fields]] of runs.entries()) {
    await host.tell(`clock ${T + index * HOUR}`);
    await host.add(hook, { time: "now", ...fields });
    await host.tell("run");
  }
  await host.change("event.delete", { id: (await host.add("dropped")).id });
  return host;
}

test("history is filtered by status, hook, group, time and text", async (t) => {
  const page = await openPage(t, await hostWithHistory(t), "history");
  const all = ["dropped", "recent", "broken", "early"];

  await lists(page.locator(".toolbar .tabs a"), ["All 4", "Failed 1", "Retried 0", "Complete 2", "Canceled 1"]);
  for (const [label, text, hooks] of [
    ["Hook", "recent", ["recent"]],
    ["Group", "mail", ["early"]],
    ["From", "90 minutes ago", all.slice(0, 3)],
    ["To", "2030-01-07 01:30", ["early"]],
    ["Search", "SAID <img", ["broken"]],
  ]) {
    await lists(page.hooks, all);
    await page.getByLabel(label, { exact: true }).fill(text);
    await lists(page.hooks, hooks);
    await page.getByLabel(label, { exact: true }).fill("");
  }
  await lists(page.hooks, all);
  await page.link("Complete").click();
  await lists(page.hooks, ["recent", "early"]);
  await page.getByLabel("From").fill("whenever");
  await shows(page.locator(".empty"), /cannot be used.*whenever/);
});

test("one click from the overview shows why a run failed, and another retries it", async (t) => {
  const host = await hostWithHistory(t);
  for (let index = 0; index < 5; index++) await host.add("recent", { time: "now", args: { fail: "noise" } });
  await host.tell("run");
  const page = await openPage(t, host);

  await lists(page.locator(".failures .message"), ["noise", "noise", "noise", MARKUP]);
  await page.locator(".failures a").last().click();
  await shows(page.locator(".reason"), MARKUP);
  await shows(page.locator(".log"), `said ${MARKUP}`);
  await shows(page.locator("td.took"), /^<?[\d.]+ m?s$/);
  await shows(page.locator("td.attempt"), "1");
  await page.button("Retry").click();
  await shows(page.toast, "broken is due again.");
  assert.deepEqual(await host.events("hook", { view: "due" }), ["broken"]);
  await page.button("Retry").click();
  await shows(page.toast, /^Nothing to retry/);
});

test("history pages, and holds still while a run is open", async (t) => {
  const host = await startHost(t, ["old", "new"]);
  for (let index = 0; index < 55; index++) await host.add("old", { time: T });
  await host.tell("run");
  const page = await openPage(t, host, "history?hook=old");

  await shows(page.locator(".pager span"), "1–50");
  await page.link("Next").click();
  await shows(page.locator(".pager span"), "51–55");
  await page.link("History").click();
  await shows(page.locator(".pager span"), "1–50 of 55");
  await page.hooks.last().click();
  await shows(page.locator(".pulse"), "Holding");
  await host.add("new", { time: T });
  await host.tell("run");
  const asked = [];
  page.on("request", (request) => request.url().includes("/api/") && asked.push(request.url()));
  await page.clock.fastForward("02:00");
  await page.evaluate(() => fetch("api/session"));
  assert.deepEqual(asked, [`${host.origin}/api/session`]);
  await page.hooks.last().click();
  await shows(page.locator(".pulse"), "Live");
  await page.refresh();
  await shows(page.hooks.first(), "new");
});

test("the overview counts, charts and projects", async (t) => {
  const host = await hostWithHistory(t);
  await host.add("early", { time: "+10 minutes", interval: 4 * HOUR });
  await host.add("recent", { time: "+2 hours" });
  const page = await openPage(t, host);
  const labels = (selector) =>
    page.locator(selector).evaluateAll((all) => all.map((each) => each.getAttribute("aria-label")));

  await shows(page.locator("h1"), "Scheduled work is healthy");
  await lists(page.locator(".tiles a"), ["Pending 2", "Past due 0", "Running 0", "Paused 0", "Complete 2", "Failed 1"]);
  await lists(page.locator(".timeline a"), ["early", "recent"]);
  assert.deepEqual(await labels(".lane, .chart"), ["2 complete runs and 1 failed", "6 runs", "1 run"]);
  await page.locator(".chart a", { hasText: "1 failed" }).click();
  await lists(page.hooks, ["broken"]);
  await page.goBack();
  await page.link("Week").click();
  await eventually(() => labels(".lane"), ["42 runs", "1 run"]);
});

test("findings come with a remedy and lead to their events", async (t) => {
  const host = await hostWithHistory(t);
  await host.add(MARKUP, { time: "now" });
  for (let copy = 0; copy < 30; copy++) await host.add("early", { schedule: "daily", time: T + (9 + copy) * HOUR });
  const page = await openPage(t, host);
  const { findings } = (await host.read("health"))[0];
  const orphan = page.locator(".findings li", { hasText: MARKUP });

  assert.deepEqual(findings.map(({ kind }) => kind).sort(), ["duplicate_series", "no_callback"]);
  await shows(page.locator("h1"), "2 things need attention");
  assert.ok((await orphan.textContent()).includes(findings.find(({ hook }) => hook === MARKUP).remedy.slice(1)));
  await page.button("Remove duplicates").click();
  await page.confirm("Remove");
  await shows(page.locator("h1"), "1 thing needs attention");
  await orphan.getByRole("link").click();
  await lists(page.hooks, [MARKUP]);
});

test("everything can be paused, resumed and run from the overview", async (t) => {
  const host = await startHost(t, ["job"]);
  await host.add("job", { time: T });
  const page = await openPage(t, host);

  await page.button("Pause all").click();
  await page.confirm("Pause");
  await page.button("Resume all").waitFor();
  assert.equal(await host.tell("run"), 0);
  await page.button("Resume all").click();
  await shows(page.toast, "Resumed everything.");
  await page.button("Run due events").click();
  await eventually(async () => (await host.read("history.list")).map((run) => run.trigger), ["wp-cron.php"]);
});
