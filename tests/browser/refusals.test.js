import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { test } from "node:test";
import { eventually, lists, openBrowser, openPage, READ_TOKEN, shows, startHost, T, TRIGGER_TOKEN } from "./support.js";

/** The status of a request whose headers fetch() would not allow. With a length but no body, it is never finished. */
async function statusOf(host, path, headers = {}, body = undefined) {
  const posts = Boolean(body || headers["Content-Length"]);
  const sent = request(host.origin + path, {
    method: posts ? "POST" : "GET",
    headers: { Authorization: `Bearer ${host.token}`, "Content-Type": "application/json", ...headers },
    agent: false,
  });
  if (body) sent.write(body);
  if (headers["Content-Length"]) sent.flushHeaders();
  else sent.end();
  const [response] = await once(sent, "response");
  sent.destroy();
  return response.statusCode;
}

test("nothing is shown without the token, which leaves the address bar", async (t) => {
  const host = await startHost(t);
  const page = await openBrowser(t, [host.origin]);

  assert.match(host.token, /^[0-9a-f]{32}$/);
  assert.notEqual((await startHost(t)).token, host.token);
  for (const path of [
    "",
    "app.js",
    "health",
    "metrics",
    "wp-cron.php",
    "api/event.list",
    "?token=",
    `?token=${host.token}0`,
  ])
    assert.equal((await page.goto(`${host.origin}/${path}`)).status(), 401, path);
  await shows(page.locator("body"), /A token is needed/);
  await page.goto(host.link);
  await shows(page.locator("h1"), /healthy/);
  assert.equal(page.url(), `${host.origin}/`);
  const [cookie] = await page.context().cookies();
  assert.ok(cookie.httpOnly && cookie.value !== host.token);
});

test("a reader sees no controls and can change nothing; a pinger can only ping", async (t) => {
  const host = await startHost(t, ["job"]);
  await host.add("job", { time: T });
  const page = await openPage(t, { ...host, link: `${host.origin}/?token=${READ_TOKEN}` }, "events");
  const post = (path) =>
    page.evaluate(
      async (to) =>
        (await fetch(to, { method: "POST", headers: { "Content-Type": "application/json" }, body: '{"hook":"job"}' }))
          .status,
      path,
    );

  await shows(page.locator("#header .badge"), "Read only");
  await lists(page.locator("main button"), ["job"]);
  assert.deepEqual(
    [await post("api/event.delete"), await post("api/event.run"), await post("wp-cron.php")],
    [403, 403, 403],
  );
  const pinger = { ...host, token: TRIGGER_TOKEN };
  assert.deepEqual(
    [await statusOf(pinger, "/health"), await statusOf(pinger, "/api/event.run", {}, '{"hook":"job"}')],
    [403, 403],
  );
  assert.deepEqual(await host.events("hook"), ["job"]);
  assert.equal(await statusOf(pinger, "/wp-cron.php"), 200);
  await eventually(() => host.events("hook"), []);
});

test("a page on another port can neither change, trigger, read nor frame it, though the cookie goes along", async (t) => {
  const host = await startHost(t, ["job"]);
  await host.add("job", { time: T });
  const other = createServer((_, response) =>
    response.writeHead(200, { "Content-Type": "text/html" }).end("<p>Elsewhere"),
  );
  await once(other.listen(0, "127.0.0.1"), "listening");
  t.after(() => other.close().closeAllConnections());
  const elsewhere = `http://127.0.0.1:${other.address().port}`;
  const page = await openBrowser(t, [host.origin, elsewhere]);
  const deletion = `${host.origin}/api/event.delete`;
  await page.goto(host.link);

  for (const action of [deletion, `${host.origin}/wp-cron.php`]) {
    await page.goto(elsewhere);
    await page.setContent(
      `<form method=post enctype=text/plain action="${action}"><button name='{"hook":"job","zone":"' value='"}'>Go</button></form>`,
    );
    await page.button("Go").click();
    await shows(page.locator("body"), /cross_site/);
  }
  await page.goto(elsewhere);
  const outcome = (to, options) =>
    page.evaluate(
      ([url, init]) =>
        fetch(url, { credentials: "include", ...init }).then(
          () => "answered",
          () => "blocked",
        ),
      [to, options],
    );
  assert.equal(
    await outcome(deletion, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: '{"hook":"job"}',
    }),
    "blocked",
  );
  assert.equal(await outcome(`${host.origin}/health`), "blocked");
  await page.setContent(`<iframe src="${host.origin}/"></iframe>`);
  await eventually(() => page.faults.join(), /frame-ancestors/);
  page.faults.length = 0;
  assert.deepEqual(await host.events("hook"), ["job"]);
});

test("the policy stops scripts, markup made from text and requests elsewhere", async (t) => {
  const host = await startHost(t);
  const second = await startHost(t);
  const page = await openPage(t, host);

  const violated = await page.evaluate(async (url) => {
    const directives = [];
    const attempts = [
      () => (document.body.innerHTML = "<b id=bold>"),
      () => document.body.setAttribute("style", "color:red"),
      () => fetch(url),
    ];
    for (const attempt of attempts) {
      const violation = new Promise((resolve) => addEventListener("securitypolicyviolation", resolve, { once: true }));
      await Promise.resolve()
        .then(attempt)
        .catch(() => {});
      directives.push((await violation).effectiveDirective);
    }
    return directives;
  }, second.origin);
  assert.deepEqual(violated, ["require-trusted-types-for", "style-src-attr", "connect-src"]);
  page.faults.length = 0;
});

test("only its own names are accepted in Host", async (t) => {
  const host = await startHost(t);

  for (const name of ["localhost:1", "LOCALHOST", "[::1]:8080"])
    assert.equal(await statusOf(host, "/health", { Host: name }), 200, name);
  for (const name of ["other.test", "localhost.other.test", "127.0.0.10"])
    assert.equal(await statusOf(host, "/health", { Host: name }), 421, name);
});

test("oversized and malformed requests get a 4xx, and the server goes on", async (t) => {
  const host = await startHost(t);
  const many = Object.fromEntries(Array.from({ length: 120 }, (_, index) => [`X-${index}`, "1"]));

  assert.equal(await statusOf(host, "/api/event.add", { "Content-Length": 2 ** 40 }), 413);
  assert.equal(await statusOf(host, "/api/event.add", { "Transfer-Encoding": "chunked" }, " ".repeat(2 ** 21)), 413);
  assert.equal(await statusOf(host, `/api/event.list?search=${"a".repeat(9000)}`), 414);
  assert.equal(await statusOf(host, "/health", many), 431);
  assert.equal(await statusOf(host, "/api/event.add", {}, "{"), 400);
  assert.equal(await statusOf(host, "/api/event.list?search=%00"), 400);
  assert.equal(await statusOf(host, "/api/event.delete?everything=1"), 405);
  assert.equal(await statusOf(host, "/api/event.add", { "Transfer-Encoding": "chunked" }, '{"hook":"a"}'), 200);
});
