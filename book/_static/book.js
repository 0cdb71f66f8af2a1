// Previews, numbered searches and two mends for phones. BOOK_INDEX is written by book/extension.

const root = new URL(document.documentElement.dataset.content_root, location);

// --- Search: Sphinx drops words made of digits, so it cannot tell Lemma 14 from Lemma 18.

const KINDS = {
  thm: "theorem", lem: "lemma", cor: "corollary", prop: "proposition", rem: "remark",
  eq: "equation", eqn: "equation", fig: "figure", ex: "exercise", errata: "erratum",
};

function wordsOf(text) {
  const words = text.toLowerCase().match(/\d+(?:\.\d+|[a-z]\b)?|\p{L}+/gu) ?? [];
  return words.map((word) => (Object.hasOwn(KINDS, word) ? KINDS[word] : word));
}

/** Rank an entry for a query: 0 if it is no match, and highest if the query is its name. */
function score(words, address, entry) {
  const query = words.join("-").replaceAll(".", "-");
  const anchor = address.split("#")[1];
  if ([query, `equation-${query}`, `paper-${query}`].includes(anchor)) return 3;
  const title = ` ${wordsOf(entry.title).join(" ")} `;
  if (title === ` ${words.join(" ")} `) return 2;
  return words.length && title.includes(` ${words.join(" ")} `) ? 1 : 0;
}

function escapeHtml(text) {
  return Object.assign(document.createElement("span"), { textContent: text }).innerHTML;
}

if (typeof Search !== "undefined") {
  const searchText = Search._performSearch;
  // A result is [page, title, anchor, description, score, file], and the best comes last.
  Search._performSearch = (query, ...terms) => {
    const words = wordsOf(query);
    const hits = Object.entries(BOOK_INDEX)
      .map(([address, entry]) => ({ address, entry, rank: score(words, address, entry) }))
      .filter((hit) => hit.rank)
      .sort((a, b) => b.rank - a.rank);
    const results = hits.map(({ address, entry, rank }) => {
      const [page, anchor] = address.split(".html");
      const title = escapeHtml(entry.title.replace(/\\[()]/g, ""));
      return [page, title, anchor, escapeHtml(entry.chapter), rank, page];
    });
    if (!(hits[0]?.rank === 3 && /\d/.test(query))) {
      return [...searchText(query, ...terms), ...results.reverse()];
    }
    for (const [page, chapter] of Object.entries(hits[0].entry.mentions)) {
      results.push([page, escapeHtml(chapter), "", "mentions it", 0, page]);
    }
    return results.reverse();
  };
}

// --- Previews, on hover and on keyboard focus.

const preview = Object.assign(document.createElement("div"), { id: "preview", hidden: true });
preview.setAttribute("role", "tooltip");
document.querySelector("article")?.append(preview);
let pending;

function schedule(action) {
  clearTimeout(pending);
  pending = setTimeout(action, 200); // long enough to move the pointer from a link into its preview
}

function hidePreview() {
  preview.hidden = true;
}

async function showPreview(link, html) {
  await MathJax.startup.promise;
  MathJax.typesetClear([preview]);
  preview.innerHTML = html;
  preview.hidden = false;
  MathJax.typeset([preview]);
  const { left, top, bottom } = link.getBoundingClientRect();
  const { clientWidth, clientHeight } = document.documentElement;
  const below = clientHeight - bottom > top;
  preview.style.maxHeight = `${(below ? clientHeight - bottom : top) - 12}px`;
  preview.style.left = `${Math.max(8, Math.min(left, clientWidth - preview.offsetWidth - 8))}px`;
  preview.style.top = `${below ? bottom + 4 : top - preview.offsetHeight - 4}px`;
}

for (const link of document.querySelectorAll("article a.internal")) {
  const html = BOOK_INDEX[link.href.replace(/\?[^#]*/, "").slice(root.href.length)]?.preview;
  if (!html) continue;
  const show = () => schedule(() => showPreview(link, html));
  link.addEventListener("pointerenter", (event) => event.pointerType === "touch" || show());
  link.addEventListener("focus", () => link.matches(":focus-visible") && show());
  for (const type of ["pointerleave", "blur", "click"]) {
    link.addEventListener(type, () => schedule(hidePreview));
  }
}
preview.addEventListener("pointerenter", () => clearTimeout(pending));
preview.addEventListener("pointerleave", () => schedule(hidePreview));
addEventListener("scroll", hidePreview);
addEventListener("keydown", (event) => event.key === "Escape" && hidePreview());

// --- The theme leaves a drawer open after a link to the same page.

addEventListener("click", (event) => event.target.closest("dialog a[href]")?.closest("dialog").close());

// --- Formulas grow when they are typeset, which moves the place that the address names.

addEventListener("load", async () => {
  await MathJax.startup.promise;
  await document.fonts.ready;
  document.querySelector(":target")?.scrollIntoView({ behavior: "instant" });
});
