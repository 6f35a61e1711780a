// Every page works without this script. It fetches the page that a reload would
// bring and copies over what differs, so the server's templates are the only
// code that turns crawled text into HTML, and the address is the only state.

const TYPING_PAUSE = 60; // all in milliseconds
const WHILE_RUNNING = 1000;
const WHILE_IDLE = 2500;
const WARN_AFTER = 4000;
const RETRY_AFTER = 15000;

const main = document.querySelector("main");
const form = document.querySelector("form[data-live]");
const isRunning = () => main.hasAttribute("data-running");

// Updating. At any time there is one timer or one request, and the latest wins.

let timer, request;

function schedule(delay, step) {
  clearTimeout(timer);
  request?.abort(); // which also stops the query on the server
  timer = setTimeout(step, delay);
}

// update brings the page up to date with its address, and keeps it so. Once it
// first has, it calls then.
async function update(then) {
  const { signal } = (request = new AbortController());
  const slow = setTimeout(warn, WARN_AFTER, "The server is not answering, so this page may be out of date.");
  document.body.classList.add("busy");
  try {
    const response = await fetch(location.href, { signal: AbortSignal.any([signal, AbortSignal.timeout(RETRY_AFTER)]) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (signal.aborted) return;
    if (page.querySelector("main")) {
      adopt(page);
      then?.();
      then = null;
    } else {
      warn(`The server answered with status ${response.status}, so this page may be out of date.`);
    }
  } catch (error) {
    if (signal.aborted) return;
    if (error.name !== "TimeoutError") warn("The server has stopped or is out of reach. This is its last report.");
  } finally {
    clearTimeout(slow);
    document.body.classList.remove("busy");
  }
  updateLater(then);
}

function updateLater(then) {
  // A hidden tab follows a running crawl too, since the server may end with it.
  schedule(isRunning() ? WHILE_RUNNING : WHILE_IDLE, () => (document.hidden && !isRunning() ? updateLater(then) : update(then)));
}

function warn(message) {
  const warning = document.getElementById("offline");
  if (warning.textContent !== message) warning.textContent = message;
  warning.hidden = !message;
  if (!message) return;
  heldKeys.length = 0; // by the time that they had an effect, it would be a surprise
  for (const badge of main.querySelectorAll(".badge.running")) {
    badge.className = "badge";
    badge.textContent = "state unknown";
  }
}

function adopt(page) {
  const menus = [...main.querySelectorAll("select")].map((menu) => [menu, menu.value]);
  const focused = document.activeElement.closest(".hits a")?.href;
  patch(main, page.querySelector("main"));
  for (const [menu, value] of menus) menu.value = value;
  if (focused && focused !== document.activeElement.href) hits().find((hit) => hit.href === focused)?.focus();
  document.title = page.title;
  warn("");
}

// patch makes node equal to fresh. It leaves alone what is the same, and with it
// the visitor's selection, focus and typing.
function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeName !== fresh.nodeName || node.id !== fresh.id) return node.replaceWith(fresh);
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.data = fresh.data);
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  // Children that come or go must not displace those that have an id.
  for (const child of [...node.children]) {
    if (child.id && !fresh.children.namedItem(child.id)) child.remove();
  }
  let at = node.firstChild;
  for (const child of [...fresh.childNodes]) {
    const old = child.id ? node.children.namedItem(child.id) : at?.id ? null : at;
    if (!old) {
      node.insertBefore(child, at);
      continue;
    }
    at = removeFrom(at, old).nextSibling;
    patch(old, child);
  }
  removeFrom(at, null);
}

// removeFrom removes first and its siblings up to end, which it returns.
function removeFrom(first, end) {
  while (first && first !== end) {
    const next = first.nextSibling;
    first.remove();
    first = next;
  }
  return end;
}

// History. A query is one entry from its first letter until it is submitted.

let typing = false;

function submit(finished) {
  const params = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const search = params.size ? `?${params}` : "";
  if (search !== location.search) {
    history[typing ? "replaceState" : "pushState"](null, "", location.pathname + search);
    typing = true;
  }
  if (finished) typing = false;
  update(releaseKeys);
}

function followAddress() {
  typing = false;
  expireResults();
  schedule(0, () => update(() => (form?.reset(), releaseKeys())));
}

// Keys. While the results on the page are of an earlier query they are inert,
// and the keys that would act on them are held for their successors.

const heldKeys = [];
const hits = () => [...main.querySelectorAll(".hits h2 a")];

function expireResults() {
  heldKeys.length = 0;
  document.getElementById("results")?.setAttribute("inert", "");
}

function releaseKeys() {
  for (const key of heldKeys.splice(0)) {
    if (key === "Enter") document.activeElement.closest(".hits a")?.click();
    else stopFor(key)?.focus();
  }
}

// stopFor returns the element to which a key moves the focus, if any.
function stopFor(key) {
  const box = form.elements.q;
  const stops = [box, ...hits()];
  const at = stops.indexOf(document.activeElement);
  if (at < 0 && document.activeElement.matches("input, select")) return;
  if (key === "ArrowDown") return stops[Math.max(at, 0) + 1];
  if (key === "ArrowUp") return stops[at - 1];
  if ((key === "/" && at !== 0) || (key === "Escape" && at > 0)) return box;
}

function onKey(event) {
  const { key } = event;
  if (event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
  const forHits = heldKeys.length ? ["ArrowDown", "ArrowUp", "Enter"].includes(key) : key === "ArrowDown" && !event.target.matches("select");
  if (forHits && main.querySelector("[inert]")) {
    heldKeys.push(key);
    return event.preventDefault();
  }
  const stop = stopFor(key);
  if (!stop) return;
  event.preventDefault();
  stop.focus();
  if (key === "/") stop.select();
}

if (form) {
  form.addEventListener("input", ({ target }) => {
    const chosen = target.matches("select");
    if (chosen) typing = false;
    expireResults();
    schedule(chosen ? 0 : TYPING_PAUSE, () => submit(chosen));
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (heldKeys.length) return;
    expireResults();
    schedule(0, () => submit(true));
  });
  document.addEventListener("keydown", onKey);
  addEventListener("popstate", followAddress);
}
addEventListener("pageshow", ({ persisted }) => persisted && followAddress());
updateLater();
