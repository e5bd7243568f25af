// Sends what a control asks for, and then shows the screen as the server now draws it.
// It knows nothing of plans: a control names its action in data-do, and the rest in data-with.
"use strict";

const TYPING_MS = 600;
const POLL_MS = 500;
const TYPED = "input:is([type=text], [type=search]), textarea";

let queue = Promise.resolve();
let waiting = 0;
let poll;
let typing = null;

const main = () => document.querySelector("main");
const address = (path) => path + location.search;
const asked = (control, more) => ({
  screen: document.body.dataset.screen,
  ...JSON.parse(control.dataset.with || "{}"),
  ...more,
});

function warn(text) {
  const banner = document.getElementById("trouble");
  banner.textContent = text;
  banner.hidden = !text;
}

async function post(path, options) {
  const answer = await fetch(address(path), { method: "POST", ...options });
  if (answer.headers.get("content-type") !== "application/json") throw new Error(await answer.text());
  return (await answer.json()).done;
}

// Requests go one at a time, in the order of the user's changes.
function enqueue(work, { quietly = false } = {}) {
  waiting += 1;
  clearTimeout(poll);
  if (!quietly) document.documentElement.classList.add("busy");
  queue = queue.then(async () => {
    try {
      await work();
      if (waiting === 1) await refresh();
      if (!quietly) warn("");
    } catch (error) {
      warn(error instanceof TypeError ? document.body.dataset.stopped : error.message);
    }
    waiting -= 1;
    if (!waiting) settle();
  });
}

async function refresh() {
  const answer = await fetch(location.href);
  if (!answer.ok) throw new Error(await answer.text());
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  // A change that was made meanwhile would be undone on the screen.
  if (waiting > 1) return;
  const focused = document.activeElement;
  morph(document.getElementById("page"), page.getElementById("page"));
  document.querySelectorAll(":is(input, select, textarea)[data-do]").forEach(takeServersValue);
  if (!focused.isConnected) {
    (document.getElementById(focused.id) || main()).focus({ preventScroll: true });
  }
  narrow();
}

function settle() {
  document.documentElement.classList.remove("busy");
  if (!document.getElementById("trouble").hidden) return;
  const due = document.querySelector("[data-due]");
  if (due) enqueue(() => post(`/do/${due.dataset.due}`, { body: "{}" }), { quietly: true });
  else if (document.querySelector("[data-working]")) {
    poll = setTimeout(() => enqueue(() => {}, { quietly: true }), POLL_MS);
  }
}

// Changes only what differs, so that focus, scrolling and open parts stay as they are.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && name !== "open") old.setAttribute(name, value);
  }
  let at = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    let match = at;
    while (child.id && match && match.id !== child.id) match = match.nextSibling;
    if (match && match.nodeName === child.nodeName && match.id === child.id) {
      at = removeUpTo(at, match).nextSibling;
      morph(match, child);
    } else {
      old.insertBefore(child, at);
    }
  }
  removeUpTo(at, null);
}

function removeUpTo(node, end) {
  while (node !== end) {
    const next = node.nextSibling;
    node.remove();
    node = next;
  }
  return end;
}

function takeServersValue(control) {
  if (control.matches("select")) {
    control.selectedIndex = Math.max([...control.options].findIndex((one) => one.defaultSelected), 0);
  } else if (!control.matches(TYPED)) {
    control.checked = control.defaultChecked;
  } else if (control !== document.activeElement) {
    control.value = control.defaultValue;
  }
}

function send(control, more, then = () => {}) {
  const body = JSON.stringify(asked(control, more));
  const { do: action, then: next } = control.dataset;
  enqueue(async () => {
    if (!(await post(`/do/${action}`, { body }))) return;
    then();
    if (next) location.assign(next);
  });
}

function sendTyped() {
  if (!typing) return;
  clearTimeout(typing.timer);
  send(typing.control, { text: typing.control.value });
  typing = null;
}

// A plan goes first, since it says what the other files are. Those that it names go last.
function upload(control, files) {
  const isPlan = (file) => /\.toml$/i.test(file.name);
  const ordered = [...files].sort((a, b) => isPlan(b) - isPlan(a) || b.size - a.size);
  const asks = ordered.map((file) => JSON.stringify(asked(control, { text: file.name })));
  enqueue(async () => {
    for (const [place, file] of ordered.entries()) {
      const headers = { "x-asked": encodeURIComponent(asks[place]), "x-size": file.size };
      const body = file.size > Number(document.body.dataset.limit) ? "" : file;
      if (!(await post("/upload", { headers, body }))) break;
    }
    control.value = "";
  });
}

// The rows of a list that match its search box and its role filter.
function narrow() {
  const text = document.getElementById("find")?.value.toLowerCase() ?? "";
  const role = document.getElementById("only")?.value ?? "";
  const rows = [...document.querySelectorAll("[data-name]")];
  for (const row of rows) {
    row.hidden = !row.dataset.name.toLowerCase().includes(text) || (role && row.dataset.role !== role);
  }
  const shown = rows.filter((row) => !row.hidden);
  document.querySelectorAll("[data-shown]").forEach((one) => (one.textContent = shown.length));
  return shown;
}

document.addEventListener("input", ({ target }) => {
  if (target.matches("#find, #only")) narrow();
  if (!target.matches(TYPED) || !target.dataset.do) return;
  if (typing?.control !== target) sendTyped();
  clearTimeout(typing?.timer);
  typing = { control: target, timer: setTimeout(sendTyped, TYPING_MS) };
});

document.addEventListener("change", ({ target }) => {
  sendTyped();
  if (target.type === "file") upload(target, target.files);
  else if (!target.dataset.do || target.matches(TYPED)) return;
  else if (target.matches("select")) send(target, { value: JSON.parse(target.value) });
  else send(target, { checked: target.checked });
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const { target } = event;
  const data = new FormData(target);
  const form = Object.fromEntries([...data.keys()].map((name) => [name, data.getAll(name)]));
  const more = { form };
  if ("ofShown" in target.dataset) {
    more.names = narrow().map((row) => JSON.parse(row.dataset.column));
    more.value = data.get("role");
  }
  // Reset only once the screen is drawn anew, or the old text would flash up.
  send(target, more, () => queue.then(() => target.reset()));
});

document.addEventListener("click", (event) => {
  const control = event.target.closest("a[href], :is(button, g)[data-do], [data-print], [data-close]");
  // By the second half of a double click, another button may lie under the pointer.
  if (!control || (control.dataset.do && event.detail > 1)) return;
  sendTyped();
  if (control.dataset.do) send(control);
  else if (control.dataset.print) {
    const report = window.open(control.dataset.print);
    report?.addEventListener("load", () => report.print());
  } else if ("close" in control.dataset) {
    post("/close", {}).finally(() => {
      document.getElementById("page").replaceWith(document.getElementById("closed").content);
    });
  } else if (waiting && !control.target && !control.hash) {
    // The next screen, or a download, must have the changes that are on their way.
    event.preventDefault();
    queue.then(() => location.assign(control.href));
  } else if ("download" in control.dataset) {
    poll = setTimeout(() => enqueue(() => {}, { quietly: true }), POLL_MS);
  }
});

// A file that is dropped anywhere else would make the browser leave the page.
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  const control = document.getElementById("table-file");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  if (control) upload(control, event.dataTransfer.files);
});

// Text that was typed just before a reload is sent all the same.
addEventListener("pagehide", () => {
  if (!typing) return;
  const { control } = typing;
  const body = JSON.stringify(asked(control, { text: control.value }));
  post(`/do/${control.dataset.do}`, { body, keepalive: true });
});

narrow();
settle();
