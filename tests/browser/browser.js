// Drives headless Chromium over its DevTools pipe, so that no package and no port is needed.
"use strict";
const { spawn } = require("child_process");
const { once } = require("events");
const { pathToFileURL } = require("url");

const FLAGS = [
  "--headless",
  "--remote-debugging-pipe",
  "--no-sandbox", // CI runs as root, and the only pages are our own files
  "--disable-gpu",
  "--disable-dev-shm-usage",
  "--disable-background-networking",
  "--disable-component-update",
  "--host-resolver-rules=MAP * ~NOTFOUND",
];
const SHIFT = 8;

class Browser {
  constructor(profile) {
    this.process = spawn(
      process.env.CHROMIUM || "chromium",
      [...FLAGS, `--user-data-dir=${profile}`],
      {
        stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
      }
    );
    this.waiting = new Map();
    this.sent = 0;
    this.faults = []; // exceptions, dialogs, refusals and requests since the page was opened
    let pending = "";
    this.process.stdio[4].setEncoding("utf8").on("data", (chunk) => {
      const messages = (pending + chunk).split("\0");
      pending = messages.pop();
      messages.forEach((message) => this.receive(JSON.parse(message)));
    });
  }

  static async start(profile) {
    const browser = new Browser(profile);
    const { targetId } = await browser.send("Target.createTarget", { url: "about:blank" });
    const { sessionId } = await browser.send("Target.attachToTarget", { targetId, flatten: true });
    browser.sessionId = sessionId;
    for (const domain of ["Page", "Runtime", "Log", "Network"])
      await browser.send(`${domain}.enable`);
    return browser;
  }

  receive({ id, method, params, result, error }) {
    const waiter = this.waiting.get(id || method);
    this.waiting.delete(id || method);
    if (waiter) error ? waiter.reject(new Error(error.message)) : waiter.resolve(result);
    const fetches = method === "Network.requestWillBeSent" && params.type !== "Document";
    const faulty = ["Runtime.exceptionThrown", "Page.javascriptDialogOpening", "Log.entryAdded"];
    if (fetches || faulty.includes(method)) this.faults.push(JSON.stringify(params));
    if (method === "Page.javascriptDialogOpening")
      this.send("Page.handleJavaScriptDialog", { accept: false });
  }

  await(key) {
    return new Promise((resolve, reject) => this.waiting.set(key, { resolve, reject }));
  }

  send(method, params = {}) {
    const message = { id: ++this.sent, method, params, sessionId: this.sessionId };
    this.process.stdio[3].write(`${JSON.stringify(message)}\0`);
    return this.await(message.id);
  }

  async evaluate(expression) {
    const answer = await this.send("Runtime.evaluate", {
      expression,
      returnByValue: true,
      awaitPromise: true,
    });
    if (answer.exceptionDetails) throw new Error(`${expression}: ${answer.result.description}`);
    return answer.result.value;
  }

  settle() {
    return this.evaluate(
      "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
    );
  }

  async resize(width, height = 900) {
    await this.send("Emulation.setDeviceMetricsOverride", {
      width,
      height,
      deviceScaleFactor: 1,
      mobile: false,
    });
    await this.settle();
  }

  async open(path, width = 1280) {
    await this.resize(width);
    this.faults = [];
    const loaded = this.await("Page.loadEventFired");
    await this.send("Page.navigate", { url: pathToFileURL(path).href });
    await loaded;
    await this.settle();
  }

  text(id) {
    return this.evaluate(`document.getElementById("${id}").textContent`);
  }

  async press(key, shift = false) {
    await this.send("Input.dispatchKeyEvent", {
      type: "keyDown",
      key,
      modifiers: shift ? SHIFT : 0,
    });
  }

  // Points at a place in an element: a share of its width, and pixels from its top.
  async point(selector, share, down, click = false) {
    const element = `document.querySelector("${selector}")`;
    await this.evaluate(`${element}.scrollIntoView({ block: "nearest" })`);
    await this.settle();
    const box = await this.evaluate(`${element}.getBoundingClientRect().toJSON()`);
    const place = { x: box.left + share * box.width, y: box.top + down };
    await this.send("Input.dispatchMouseEvent", { type: "mouseMoved", ...place });
    for (const type of click ? ["mousePressed", "mouseReleased"] : []) {
      await this.send("Input.dispatchMouseEvent", {
        type,
        ...place,
        button: "left",
        buttons: 1,
        clickCount: 1,
      });
    }
    await this.settle();
  }

  async stop() {
    const ended = once(this.process, "exit");
    this.sessionId = undefined;
    this.send("Browser.close");
    await ended;
  }
}

module.exports = { Browser };
