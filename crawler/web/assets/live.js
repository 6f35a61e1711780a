// Every page works without this script. It fetches the page that a form or a
// reload would have brought, and swaps in the parts marked data-live, so the
// server's templates are the only code that turns crawled text into HTML.

const offline = document.getElementById("offline");
let latest; // the request whose answer is still wanted

// show brings the page up to date with url, and reports whether it did.
async function show(url) {
  latest?.abort(); // which also stops the query on the server
  const { signal } = (latest = new AbortController());
  try {
    const response = await fetch(url, { signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    signal.throwIfAborted();
    for (const part of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(part.id);
      if (!part.isEqualNode(fresh)) part.replaceChildren(...fresh.childNodes);
    }
    document.title = page.title;
    offline.hidden = true;
    return true;
  } catch {
    if (!signal.aborted) offline.hidden = false;
    return false;
  }
}

function searchAsYouType(form) {
  const box = form.elements.q;
  let timer;
  async function search() {
    const params = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    const url = params.size ? `?${params}` : "./";
    if (await show(url)) history.replaceState(null, "", url);
  }
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(search, 60);
  });

  document.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || event.isComposing) return;
    const stops = [box, ...document.querySelectorAll(".hits a")];
    const at = stops.indexOf(document.activeElement);
    let next;
    if (event.key === "ArrowDown" && at >= 0) next = stops[at + 1];
    if (event.key === "ArrowUp" && at > 0) next = stops[at - 1];
    if ((event.key === "/" && at !== 0) || (event.key === "Escape" && at > 0)) next = box;
    if (!next) return;
    event.preventDefault();
    next.focus();
    if (event.key === "/") box.select();
  });
}

async function followCrawl() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    // A swap would drop what the visitor is selecting.
    if (!document.hidden && getSelection().isCollapsed) await show(location.href);
  }
}

const form = document.getElementById("search");
if (form) searchAsYouType(form);
if (document.getElementById("progress")) followCrawl();
