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
// The browser itself acts only on keys that have these.
const KEY_CODES = { Tab: 9, Enter: 13, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40 };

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
    if (answer.exceptionDetails) throw new Error(answer.result.description);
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

  async open(path, width = 1280, height = 900) {
    await this.resize(width, height);
    this.faults = [];
    const loaded = this.await("Page.loadEventFired");
    await this.send("Page.navigate", { url: pathToFileURL(path).href });
    await loaded;
    await this.settle();
  }

  async setTheme(value) {
    const features = [{ name: "prefers-color-scheme", value }];
    await this.send("Emulation.setEmulatedMedia", { features });
    await this.settle();
  }

  // Calls a function in the page. Only its text and its arguments get there.
  call(action, ...values) {
    return this.evaluate(`(${action})(...${JSON.stringify(values)})`);
  }

  // The text of each element that matches and is displayed.
  texts(selector) {
    return this.call(
      (wanted) =>
        [...document.querySelectorAll(wanted)]
          .filter((element) => element.checkVisibility())
          .map((element) => element.textContent.replace(/\u00a0/g, " ")),
      selector
    );
  }

  async text(id) {
    return (await this.texts(`#${id}`)).join("");
  }

  // Where the first element lies that matches and has this text in it.
  box(selector, text = "", scrolls = false) {
    const find = (wanted, part, scroll) => {
      const element = [...document.querySelectorAll(wanted)].find((each) =>
        each.textContent.replace(/\u00a0/g, " ").includes(part)
      );
      if (!element) throw new Error(`no ${wanted} has "${part}"`);
      if (scroll) element.scrollIntoView({ block: "center" });
      return element.getBoundingClientRect().toJSON();
    };
    return this.call(find, selector, text, scrolls);
  }

  async press(key, shift = false) {
    const event = { key, windowsVirtualKeyCode: KEY_CODES[key], modifiers: shift ? SHIFT : 0 };
    const text = key === "Enter" ? "\r" : undefined;
    await this.send("Input.dispatchKeyEvent", { type: "keyDown", text, ...event });
    await this.send("Input.dispatchKeyEvent", { type: "keyUp", ...event });
  }

  focus(selector) {
    return this.call((wanted) => document.querySelector(wanted).focus(), selector);
  }

  async pointAt(x, y, click = false) {
    await this.send("Input.dispatchMouseEvent", { type: "mouseMoved", x, y });
    const button = { x, y, button: "left", buttons: 1, clickCount: 1 };
    for (const type of click ? ["mousePressed", "mouseReleased"] : [])
      await this.send("Input.dispatchMouseEvent", { type, ...button });
    await this.settle();
  }

  // Points at a place in an element: a share of its width, and pixels from its top.
  async point(selector, share, down, click = false) {
    await this.box(selector, "", true);
    await this.settle();
    const box = await this.box(selector);
    await this.pointAt(box.left + share * box.width, box.top + down, click);
  }

  async click(selector, text = "") {
    const box = await this.box(selector, text, true);
    await this.pointAt(box.left + box.width / 2, box.top + box.height / 2, true);
  }

  async stop() {
    const ended = once(this.process, "exit");
    this.sessionId = undefined;
    this.send("Browser.close");
    await ended;
  }
}

module.exports = { Browser };
