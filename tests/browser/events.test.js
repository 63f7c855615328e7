import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { eventually, HOUR, lists, MARKUP, openPage, shows, startHost, T } from "./support.js";

test("each view has its count and its events", async (t) => {
  const host = await startHost(t, ["late", "slow", "held", "done"]);
  await host.add("done", { time: T });
  await host.tell("run");
  await host.add("slow", { time: T, args: { wait: true } });
  assert.equal((await fetch(`${host.origin}/wp-cron.php?token=${host.token}`)).status, 200);
  await eventually(() => host.events("hook", { view: "running" }), ["slow"]);
  await host.add("late", { time: T - 600 });
  await host.add("held");
  await host.add("orphan", { time: T + 2 * HOUR });
  await host.change("pause", { hook: "held" });
  const page = await openPage(t, host, "events");

  await lists(page.locator(".toolbar .tabs a"), ["All 3", "Past due 1", "Running 1", "Paused 1", "No callback 1"]);
  await lists(page.hooks, ["late", "held", "orphan"]);
  for (const [view, hook] of [
    ["Past due", "late"],
    ["Running", "slow"],
    ["Paused", "held"],
    ["No callback", "orphan"],
  ]) {
    await page.link(view).click();
    await lists(page.hooks, [hook]);
  }
  await shows(page.locator("tbody .badge"), "No callback");
});

test("search, sort and paging are kept in the URL", async (t) => {
  const host = await startHost(t);
  const names = Array.from({ length: 60 }, (_, index) => `job_${String(index).padStart(2, "0")}`);
  for (const [index, name] of names.entries())
    await host.add(name, { time: T + HOUR - index, args: [index % 20 ? "hay" : "Needle & é"] });
  const page = await openPage(t, host, "events");

  await lists(page.hooks, names.toReversed().slice(0, 50));
  await page.locator("thead").getByRole("link", { name: "Hook" }).click();
  await lists(page.hooks, names.slice(0, 50));
  await page.getByRole("link", { name: "Next", exact: true }).click();
  await page.reload();
  await lists(page.hooks, names.slice(50));
  await shows(page.locator(".pager span"), "51–60 of 60");
  await page.getByLabel("Search").fill("needle & é");
  await lists(page.hooks, ["job_00", "job_20", "job_40"]);
  await page.locator("thead").getByRole("link", { name: "Hook" }).click();
  await page.reload();
  await lists(page.hooks, ["job_40", "job_20", "job_00"]);
  assert.equal(await page.getByLabel("Search").inputValue(), "needle & é");
  await page.goBack();
  await lists(page.hooks, ["job_00", "job_20", "job_40"]);
});

test("args show their types, and times are relative, local and UTC", async (t) => {
  const host = await startHost(t);
  await host.add("typed", { time: T + 3930, args: '[1, 1.0, "1", true, null, {"k": 9007199254740993}, [], 0.1]' });
  const page = await openPage(t, host, "events");

  await shows(page.locator(".args.inline"), '[1, 1.0, "1", true, null, {"k": 9007199254740993}, [], 0.1]');
  await lists(page.locator("td.when > *"), ["in 1 hour 5 minutes", "2030-01-07 02:05:30"]);
  await page.button("typed").click();
  await eventually(
    () => page.locator("[data-type]").evaluateAll((lines) => lines.map((line) => line.dataset.type)),
    ["integer", "real", "string", "boolean", "null", "integer", "real"],
  );
  await shows(page.locator(".details dl"), /Mon 2030-01-07 02:05:30 Europe\/Berlin.*Mon 2030-01-07 01:05:30 UTC/);
  await page.button("UTC").click();
  await page.reload();
  await shows(page.locator("td.when time"), "2030-01-07 01:05:30");
});

test("run now, pause, resume and delete act on one row", async (t) => {
  const host = await startHost(t, ["series"]);
  await host.add("series", { schedule: "hourly" });
  await host.add("bystander");
  const page = await openPage(t, host, "events");

  await page.button("Run now: series").click();
  await shows(page.toast, /1 event due now/);
  assert.equal(await host.tell("run"), 1);
  assert.deepEqual(await host.events("time", { hook: "series" }), [T + HOUR]);
  await page.button("Pause hook: series").click();
  await eventually(() => host.events("hook", { view: "paused" }), ["series"]);
  await page.button("Resume hook: series").click();
  await eventually(() => host.events("hook", { view: "paused" }), []);
  await page.button("Delete: series").click();
  await page.confirm("Cancel");
  assert.equal((await host.events("id")).length, 2);
  await page.button("Delete: series").click();
  await page.confirm("Delete");
  await lists(page.hooks, ["bystander"]);
});

test("a group is paused from a row and resumed from the Paused view", async (t) => {
  const host = await startHost(t);
  await host.add("letter", { group: "mail" });
  const page = await openPage(t, host, "events?open=1");

  await page.button("Pause this group").click();
  await page.button("Resume hook: letter").click();
  await shows(page.toast, /Nothing was resumed/);
  await page.link("Paused").click();
  await page.getByRole("listitem").filter({ hasText: "the group mail" }).getByRole("button").click();
  await shows(page.locator(".empty h2"), "No events are paused");
});

test("bulk actions reach the selected events and no others", async (t) => {
  const host = await startHost(t);
  for (const hook of ["a", "b", "c", "c"]) await host.add(hook);
  const page = await openPage(t, host, "events");

  await page.getByLabel("Select a", { exact: true }).check();
  await page.getByLabel("Select b").check();
  await page.button("Pause hooks").click();
  await eventually(() => host.events("hook", { view: "paused" }), ["a", "b"]);
  await page.button("Resume hooks").click();
  await eventually(() => host.events("hook", { view: "paused" }), []);
  await page.button("Run now").click();
  await eventually(() => host.events("hook", { view: "due" }), ["a", "b"]);
  await page.button("Delete").click();
  await page.confirm("Delete");
  await lists(page.hooks, ["c", "c"]);
  await page.getByLabel("Select all").check();
  await shows(page.locator(".bulk strong"), "2 selected");
  await page.button("Clear: the selection").click();
  await page.hooks.first().click();
  await page.button("Delete all of this hook").click();
  await page.confirm("Delete");
  await shows(page.locator(".empty h2"), "Nothing is scheduled");
});

test("the export is of the current view, and holds no formula", async (t) => {
  const host = await startHost(t);
  await host.add("=SUM(A1)", { args: ["wanted"] });
  await host.add("other");
  const page = await openPage(t, host, "events?search=wanted");

  const [download] = await Promise.all([page.waitForEvent("download"), page.link("Export CSV").click()]);
  const lines = (await readFile(await download.path(), "utf8")).trimEnd().split("\n");
  assert.equal(download.suggestedFilename(), "cron-events.csv");
  assert.equal(lines.length, 2);
  assert.match(lines[1], /^1,'=SUM\(A1\),"\[""wanted""\]",2030-01-07T01:00:00Z,/);
});

test("markup in an event stays text wherever it shows", async (t) => {
  const host = await startHost(t);
  await host.add(MARKUP, { group: MARKUP, args: { [MARKUP]: MARKUP } });
  const page = await openPage(t, host, "events");

  await lists(page.hooks, [MARKUP]);
  await shows(page.locator(".brand bdi"), MARKUP);
  await page.locator("td.group a").click();
  await shows(page.locator(".chip"), `group: ${MARKUP}`);
  await page.hooks.click();
  await shows(page.locator(".block .string"), JSON.stringify(MARKUP));
  await page.button(`Pause hook: ${MARKUP}`).click();
  await shows(page.toast, `Paused the hook ${MARKUP}.`);
  await page.button(`Delete: ${MARKUP}`).click();
  await shows(page.locator("dialog h2"), `Delete this ${MARKUP} event?`);
});
