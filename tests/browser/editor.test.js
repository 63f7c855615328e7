import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, HOUR, lists, MARKUP, openPage, shows, startHost, T } from "./support.js";

test("an event is added with a typed time in the browser's zone", async (t) => {
  const host = await startHost(t);
  const page = await openPage(t, host, "events");

  await page.button("Add the first event").click();
  await page.field("Hook").fill(MARKUP);
  await page.field("Arguments").fill(JSON.stringify([MARKUP]));
  await page.field("Next run").fill("tomorrow 08:00");
  await shows(page.locator("#field-next-run-hint"), /^Tue 2030-01-08 08:00:00 Europe\/Berlin, in 1 day [67] hours$/);
  await page.field("Repeat").selectOption("schedule:daily");
  await page.field("Group").fill("mail");
  await page.field("Priority").fill("3");
  await page.confirm("Add");
  await lists(page.hooks, [MARKUP]);
  const [{ args, time, schedule, group, priority }] = await host.read("event.list");
  assert.deepEqual([args, time, schedule, group, priority], [[MARKUP], T + 31 * HOUR, "daily", "mail", 3]);
});

test("a cron expression is previewed as it is typed", async (t) => {
  const host = await startHost(t);
  const page = await openPage(t, host, "events");

  await page.button("Add event").click();
  await page.field("Hook").fill("report");
  await page.field("Repeat").selectOption("cron");
  await page.field("Expression").fill("61 3 * * *");
  await shows(page.locator("fieldset .bad"), /61/);
  await page.field("Expression").fill("30 3 * * mon,fri");
  await page.field("Time zone").fill("America/New_York");
  const days = ["Mon 2030-01-07", "Fri 2030-01-11", "Mon 2030-01-14", "Fri 2030-01-18", "Mon 2030-01-21"];
  await lists(
    page.locator(".preview span:first-child"),
    days.map((day) => `${day} 09:30:00 Europe/Berlin`),
  );
  await page.confirm("Add");
  await shows(page.locator("td.repeats"), "30 3 * * mon,friAmerica/New_York");
  assert.deepEqual(await host.events("time"), [T + 8.5 * HOUR]);
});

test("a refused form says why, keeps what was typed and stores nothing", async (t) => {
  const host = await startHost(t);
  const page = await openPage(t, host, "events");

  await page.button("Add event").click();
  await page.field("Hook").fill("kept");
  for (const [label, text, cause] of [
    ["Arguments", "[1,", /JSON/],
    ["Arguments", "7", /JSON array/],
    ["Next run", "03/04/2031", /ambiguous/i],
  ]) {
    await page.field("Arguments").fill("");
    await page.field(label).fill(text);
    await page.locator(".hint .bad").waitFor();
    await page.confirm("Add");
    await shows(page.getByRole("alert"), cause);
  }
  assert.equal(await page.field("Hook").inputValue(), "kept");
  assert.deepEqual(await host.events("id"), []);
});

test("large integers and whole reals survive an edit of the args", async (t) => {
  const host = await startHost(t);
  const { args_text: before } = await host.add("exact", {
    args: '[9007199254740993, -9223372036854775808, 1.0, -0.0, 0.1, 1e300, 1e-7, "a\\u0000\\"\\\\", "old"]',
  });
  const page = await openPage(t, host, "events");

  await page.button("Edit: exact").click();
  const text = await page.field("Arguments").inputValue();
  assert.match(text, /9007199254740993,\s+-9223372036854775808,\s+1\.0,\s+-0\.0,\s+0\.1,/);
  await page.field("Arguments").fill(text.replace("old", "new"));
  await page.confirm("Save");
  await eventually(() => host.events("args_text"), [before.replace("old", "new")]);
});

test("an edit leaves alone what it did not touch, though the series ran meanwhile", async (t) => {
  const host = await startHost(t, ["series"]);
  const { id } = await host.add("series", { schedule: "hourly" });
  const page = await openPage(t, host, "events");

  await page.button("Edit: series").click();
  await page.field("Priority").fill("1");
  await host.tell(`clock ${T + HOUR}`);
  assert.equal(await host.tell("run"), 1);
  await page.confirm("Save");
  await shows(page.toast, /^Saved series/);
  const [event] = await host.read("event.list");
  assert.deepEqual([event.id, event.time, event.schedule, event.priority], [id, T + 2 * HOUR, "hourly", 1]);
});

test("an edit changes the time, the recurrence and the group", async (t) => {
  const host = await startHost(t);
  await host.add("job", { cron: "0 0 1 6 *", group: "old" });
  const page = await openPage(t, host, "events");

  await page.button("Edit: job").click();
  await page.field("Expression").fill("0 5 * * *");
  await page.confirm("Save");
  await shows(page.locator("td.when time"), "2030-01-07 06:00:00");
  await page.button("Edit: job").click();
  await page.field("Repeat").selectOption("interval");
  await page.field("Every").fill("90");
  await page.field("Next run").fill("+2 days");
  await page.field("Group").fill("");
  await page.confirm("Save");
  await shows(page.locator("td.repeats"), "Every 90 minutes");
  await page.button("Edit: job").click();
  await page.field("Repeat").selectOption("");
  await page.confirm("Save");
  await shows(page.locator("td.repeats"), "Once");
  const [{ time, cron, interval, group }] = await host.read("event.list");
  assert.deepEqual([time, cron, interval, group], [T + 48 * HOUR, null, null, null]);
});

test("a schedule is added, and deleted only when unused", async (t) => {
  const host = await startHost(t);
  const page = await openPage(t, host, "schedules");
  const names = page.locator("td.name bdi");

  await lists(names, ["hourly", "twicedaily", "daily", "weekly"]);
  await page.button("Add schedule").click();
  await page.field("Name").fill("daily");
  await page.confirm("Add");
  await shows(page.getByRole("alert"), /named daily already/);
  await page.field("Name").fill(MARKUP);
  await page.field("Every").fill("2");
  await page.field("Unit").selectOption("hours");
  await page.field("Display name").fill(MARKUP);
  await page.confirm("Add");
  await lists(names, ["hourly", MARKUP, "twicedaily", "daily", "weekly"]);
  assert.equal(await page.locator("tbody button").count(), 1);

  await page.button(`Delete: ${MARKUP}`).click();
  const { id, interval } = await host.add("user", { schedule: MARKUP });
  assert.equal(interval, 2 * HOUR);
  await page.confirm("Delete");
  await shows(page.getByRole("alert"), /use/);
  await page.refresh();
  await page.getByText("In use", { exact: true }).waitFor();
  await host.change("event.delete", { id });
  await page.confirm("Delete");
  await lists(names, ["hourly", "twicedaily", "daily", "weekly"]);
});
