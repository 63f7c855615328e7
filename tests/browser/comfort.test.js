import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, lists, openPage, shows, startHost, T } from "./support.js";

const focused = (page) =>
  page.evaluate(() => document.activeElement.getAttribute("aria-label") ?? document.activeElement.name);

test("a refresh disturbs no selection, focus, marked text or form", async (t) => {
  const host = await startHost(t);
  const { id } = await host.add("first", { args: ["copy me"] });
  await host.add("second", { time: T + 9000 });
  const page = await openPage(t, host, "events");

  await page.getByLabel("Select second").check();
  await page.locator(".args .string").selectText();
  await host.add("newcomer", { time: T + 60 });
  await page.refresh();
  await lists(page.hooks, ["newcomer", "first", "second"]);
  assert.equal(await page.evaluate(() => String(getSelection())), '"copy me"');
  await page.getByLabel("Select second").focus();
  await host.change("event.edit", { id, time: T + 10000 });
  await page.refresh();
  await lists(page.hooks, ["newcomer", "second", "first"]);
  assert.equal(await focused(page), "Select second");
  assert.equal(await page.locator("tr:has(:checked) .disclosure").textContent(), "second");

  await page.button("Add event").click();
  await page.field("Hook").pressSequentially("half typ");
  await host.change("event.delete", { hook: "second" });
  await page.refresh();
  await shows(page.locator(".bulk strong"), "1 selected (1 no longer on this page)");
  await page.keyboard.type("ed");
  assert.equal(await page.field("Hook").inputValue(), "half typed");
});

test("the keyboard alone finds, edits and deletes an event", async (t) => {
  const host = await startHost(t);
  for (const hook of ["wanted", "other"]) await host.add(hook);
  const page = await openPage(t, host, "events");
  const tabTo = (label) => eventually(() => page.keyboard.press("Tab").then(() => focused(page)), label);

  await page.keyboard.type("/want");
  await lists(page.hooks, ["wanted"]);
  await tabTo("Edit: wanted");
  await page.keyboard.press("Enter");
  await page.field("Hook").waitFor();
  await page.keyboard.press("End");
  await page.keyboard.type("_too\n");
  await lists(page.hooks, ["wanted_too"]);
  assert.equal(await focused(page), "Edit: wanted_too");
  await tabTo("Delete: wanted_too");
  for (const key of ["Enter", "Escape", "Enter", "Tab", "Enter"]) await page.keyboard.press(key);
  await eventually(() => host.events("hook"), ["other"]);
});

test("nothing spills over a phone's width, and both colour schemes are legible", async (t) => {
  const long = "a_hook_with_a_very_long_name".repeat(8);
  const host = await startHost(t, [long]);
  await host.add(long, { time: T, schedule: "hourly", group: long, args: { log: long, fail: long } });
  await host.tell("run");
  await host.change("pause", { hook: long });
  await host.change("schedule.add", { name: long, interval: 7, display: long });
  const page = await openPage(t, host, "", { viewport: { width: 360, height: 740 } });
  const spilling = () =>
    page
      .locator("body :is(button, input, h1, pre, td, .button, .lane)")
      .evaluateAll((all) =>
        all.filter((each) => each.getBoundingClientRect().right > innerWidth).map((each) => each.outerHTML),
      );
  const brightness = (property) =>
    page.evaluate((name) => Number(/\d+/.exec(getComputedStyle(document.body)[name])), property);

  for (const [view, mark] of [
    ["overview", ".lane"],
    ["events?view=paused&open=1", ".details"],
    ["history?open=1", ".log"],
    ["schedules", "table.schedules"],
  ]) {
    await page.goto(`${host.origin}/#/${view}`);
    await page.locator(mark).waitFor();
    assert.deepEqual(await spilling(), [], view);
  }
  assert.ok((await brightness("backgroundColor")) - (await brightness("color")) > 180);
  await page.emulateMedia({ colorScheme: "dark" });
  assert.ok((await brightness("color")) - (await brightness("backgroundColor")) > 180);
});

test("empty views say what would be there, and offer a way out", async (t) => {
  const host = await startHost(t);
  const page = await openPage(t, host, "no-such-view");
  const titles = page.locator(".empty h2");

  await lists(titles, ["No runs", "No failures", "Nothing is coming up"]);
  await page.link("History").click();
  await lists(titles, ["Nothing has run yet"]);
  await host.add("only");
  for (const [query, title, way] of [
    ["search=x", "No events match", "Clear the filters"],
    ["page=9", "Past the last page", "first page"],
    ["sort=odd", "That filter cannot be used", "Start over"],
  ]) {
    await page.goto(`${host.origin}/#/events?${query}`);
    await lists(titles, [title]);
    await page.link(way).click();
    await lists(page.hooks, ["only"]);
  }
});

test("an outage is announced, keeps the rows and heals by itself", async (t) => {
  const host = await startHost(t);
  await host.add("kept");
  const page = await openPage(t, host, "events");

  await page.context().setOffline(true);
  await page.refresh();
  await shows(page.getByRole("alert"), /does not answer.*out of date/);
  await lists(page.hooks, ["kept"]);
  await page.button("Run now: kept").click();
  await shows(page.toast, /check whether this took effect/);
  await page.link("Schedules").click();
  await shows(page.locator(".empty h2"), "The schedule cannot be shown");
  await page.context().setOffline(false);
  await page.refresh();
  await shows(page.locator(".pulse"), "Live");
  await page.context().clearCookies();
  await page.refresh();
  await shows(page.getByRole("alert"), /signed out/);
});
