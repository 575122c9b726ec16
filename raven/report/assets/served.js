// What `raven serve` adds to the reader: all the sources of a span, and their whole documents.

const SOURCES_A_PAGE = 5;
const AROUND_A_SPAN = 100; // characters, so that the span's edges are tokenized as in the sample
const LONGEST_SPAN = 100_000; // characters; a longer one is looked up by its start

/** The API's reply. With a body, the request is a POST. */
async function ask(route, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body && { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(`/api/${route}`, options).catch(() => {
    throw new Error("The server does not answer. Is raven serve still running?");
  });
  const reply = await response.json().catch(() => ({ error: `Error ${response.status}.` }));
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

/** One page of a span's sources, which follows the address. */
class SourceList {
  constructor(query, span, unit) {
    Object.assign(this, { query, span, unit, count: make("p.quiet"), list: make("ol.sources") });
    const pages = (this.pages = make("p.pages", { hidden: true }));
    this.pager = new Pager(pages, SOURCES_A_PAGE, (page) => address.go({ sources: page + 1 }));
    this.element = make("div", {}, make("div.sources-head", {}, this.count, pages), this.list);
  }

  async show(page) {
    if (page === this.page) return;
    this.page = page;
    this.element.ariaBusy = "true";
    try {
      const skip = page * SOURCES_A_PAGE;
      const found = await ask("sources", { ...this.query, skip, limit: SOURCES_A_PAGE });
      if (page !== this.page) return;
      if (skip && skip >= found.count) return this.show(0);
      const part =
        found.length < this.span.length
          ? `Its longest match, of ${counted(found.length, this.unit)}: `
          : "";
      this.count.textContent = part + times(found.count) + " in the corpus";
      this.pages.hidden = found.count <= SOURCES_A_PAGE;
      this.pager.show(page, found.count, "source");
      this.list.replaceChildren(...found.sources.map((source) => this.item(source, found.length)));
      byId("source").scrollTop = 0;
    } catch (error) {
      if (page !== this.page) return;
      this.count.textContent = error.message;
      this.page = null;
    }
    this.element.ariaBusy = "false";
  }

  item(source, length) {
    const changes = { document: `${source.position}-${length}` };
    const link = linkTo(address.link(changes), () => address.go(changes));
    const place = make("a", { ...link, title: "Open the whole document" }, citation(source));
    const match = make("mark", {}, source.match);
    return make("li", {}, place, quotation(source.before, match, source.after));
  }
}

function citation({ file, id, line, role }) {
  return [`${file}, line\u00a0${number(line)}`, id, role].filter(Boolean).join(" · ");
}

/** A whole document over the page, with the match marked. A long one comes in parts. */
class DocumentView {
  constructor() {
    this.title = make("h3", { id: "document-title" });
    this.respaced = make(
      "p.quiet",
      {},
      "This index holds only tokens, so the spacing and quotes may differ from the file's.",
    );
    this.text = make("div.document", { dir: "auto", tabIndex: 0, autofocus: true });
    this.turns = [-1, 1].map((step) => {
      const onclick = ({ target }) => {
        if (target.ariaDisabled === "false") address.go({ document: this.keyOf(this.part + step) });
      };
      return make("button", { onclick }, step < 0 ? "Earlier" : "Later");
    });
    this.pages = make("p.pages", {}, "A part of a long document", ...this.turns);
    const close = closeButton(() => this.dialog.close());
    const header = make("header", {}, close, this.title, this.respaced);
    this.dialog = make("dialog", { id: "document" }, header, this.text, this.pages);
    this.dialog.setAttribute("aria-labelledby", this.title.id);
    this.dialog.onclose = () => this.key && !this.dialog.open && address.go({ document: null });
    document.body.append(this.dialog);
  }

  keyOf(part) {
    return `${this.position}-${this.length}${part ? `_${part}` : ""}`;
  }

  /** `key` is "position-length", with "_part" for any part but the one that has the match. */
  async show(key) {
    if (key === this.key) return;
    this.key = key;
    const [, position, length, part = 0] = key?.match(/^(\d+)-(\d+)(?:_(-?\d+))?$/) ?? [];
    if (!position) return this.dialog.close();
    Object.assign(this, { position, length, part: Number(part) });
    const query = new URLSearchParams({ position, length, part });
    const found = await ask(`document?${query}`).catch((error) => ({ error }));
    if (key !== this.key) return;
    const { error, before, match, after, earlier = false, later = false } = found;
    this.title.textContent = error?.message ?? citation(found);
    this.text.replaceChildren(...(error ? [] : [before, make("mark", {}, match), after]));
    this.respaced.hidden = !found.respaced;
    this.pages.hidden = !earlier && !later;
    [earlier, later].forEach((more, k) => (this.turns[k].ariaDisabled = String(!more)));
    if (!this.dialog.open) this.dialog.showModal();
    this.text.scrollTop = match ? this.text.querySelector("mark").offsetTop - 80 : 0;
  }
}

/** The corpus behind the server, as the reader uses it. */
class ServedCorpus {
  constructor(unit) {
    Object.assign(this, { unit, view: new DocumentView(), list: null });
  }

  /** A card for a span of the sample. The next `show` fills it. */
  card(title, span, tokens) {
    const from = Math.max(0, span.start - AROUND_A_SPAN);
    const end = Math.min(span.end, span.start + LONGEST_SPAN);
    const text = tokens.slice(from, end + AROUND_A_SPAN);
    const query = { text, start: span.start - from, end: end - from };
    this.list = new SourceList(query, span, this.unit);
    return card(title, this.list.element);
  }

  show(state) {
    if (this.list?.element.isConnected) this.list.show(pageIn(state.sources, Infinity));
    this.view.show(state.document);
  }
}
