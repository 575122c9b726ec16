const TOKENS_A_PAGE = 4000;
const CHANGED = { near: ", near copy", reworded: ", reworded" };
const LISTED_HITS = 50;
// The match lengths at which each shade starts, as in the page's key.
const SHADES = { training: [3, 5, 10, 25, 100], context: [3, 5, 10] };
const shade = (source, length) => SHADES[source].filter((least) => length >= least).length;
// The reader's keys in the address, all cleared: a clicked token, a span of characters, the page
// of a long text and, with a server, the page of a span's sources and an open document.
const NO_SPAN = { token: null, span: null, part: null, sources: null, document: null };
const spanKey = (span) => span && `${span.start}-${span.end}`;

/**
 * One sample's shaded text, and beside it the source of whatever was clicked.
 *
 * A sample has `text`, `prompt`, `length`, `shown`, `rows` (see Tokens), `copies`, a `title`, its
 * group's `settings`, and the `keys` that name it in the address.
 */
class Reader {
  /** `corpus` looks up sources, on a page that `raven serve` sent. Otherwise it is null. */
  constructor(unit, corpus) {
    Object.assign(this, { unit, corpus });
    this.pager = new Pager(byId("text-pages"), TOKENS_A_PAGE, (page) => {
      address.go({ ...this.sample.keys, part: page + 1 });
      byId("sample").scrollTop = 0;
      byId("reader").scrollIntoView();
    });
    byId("text").onclick = ({ target }) => {
      if (!getSelection().isCollapsed) return;
      const token = target.closest(".copy")?.dataset.token;
      if (token === undefined) return this.close();
      this.go({ token });
      if (!this.isStacked()) byId("reader").scrollIntoView({ block: "nearest" });
    };
    addEventListener("keydown", ({ key }) => {
      if (key === "Escape" && !address.state.document) this.close();
    });
  }

  go(changes) {
    address.go({ ...NO_SPAN, ...this.sample.keys, ...changes });
  }

  close() {
    if (this.sample && this.chosen) this.go({ part: this.page ? this.page + 1 : null });
  }

  /** In a narrow window the text has no pane of its own, and the source lies under it. */
  isStacked() {
    return getComputedStyle(byId("reader")).display === "block";
  }

  /** Show a sample, or none, as `state` says. `search` has a pattern for its text or its prompt. */
  show(sample, state, search = {}) {
    byId("reader").hidden = !sample;
    const changed = sample !== this.sample || search.text !== this.search?.text;
    const choice = `${state.token} ${state.span}`;
    const moved = changed || choice !== this.choice;
    Object.assign(this, { sample, search, choice });
    if (!sample) return this.corpus?.show({});
    if (changed) this.open();
    this.showPrompt();
    if (moved) this.choose(state);
    const pages = Math.ceil(this.tokens.count / TOKENS_A_PAGE);
    const page = pageIn(state.part ?? Math.floor(this.target / TOKENS_A_PAGE) + 1, pages);
    if (moved || page !== this.page) this.draw(page);
    if (moved) this.scrollPane();
    this.corpus?.show(state);
  }

  open() {
    const { sample } = this;
    this.tokens = new Tokens(sample);
    this.findChanges();
    this.findHits();
    byId("sample-title").replaceChildren(...sample.title);
    byId("edit-key").hidden = !this.edits.size;
    byId("shared-key").hidden = !this.shared.size;
    byId("sample").scrollTop = 0;
  }

  showPrompt() {
    const [{ prompt }, details] = [this.sample, byId("prompt")];
    const hits = hitsIn(prompt, this.search.prompt);
    details.hidden = !prompt;
    details.open ||= hits.length > 0;
    details.lastChild.replaceChildren(...withMarks(prompt, hits));
  }

  findChanges() {
    this.edits = new Map();
    for (const edit of this.sample.copies.flatMap((copy) => copy.edits ?? [])) {
      let k = this.tokens.at(edit.start);
      if (edit.start === edit.end) this.edits.set(k, "lost");
      for (; this.tokens.starts[k] < edit.end; k++) this.edits.set(k, "edit");
    }
    this.shared = new Set();
    for (const { start, end } of this.sample.copies.flatMap((copy) => copy.phrases ?? []))
      for (let k = this.tokens.at(start); this.tokens.starts[k] < end; k++) this.shared.add(k);
  }

  /** The search's hits in code points, and for each code point whether it is in one. */
  findHits() {
    const { text } = this.sample;
    let [units, points] = [0, 0];
    const inPoints = (offset) => {
      points += Array.from(text.slice(units, offset)).length;
      units = offset;
      return points;
    };
    this.hits = hitsIn(text, this.search.text).map((range) => range.map(inPoints));
    this.isHit = new Uint8Array(this.tokens.characters.length);
    for (const [start, end] of this.hits) this.isHit.fill(1, start, end);
  }

  /** Set the chosen span and the token to bring into view, and fill the panel beside the text. */
  choose(state) {
    const { tokens } = this;
    const token = parseInt(state.token);
    const [start, end] = (state.span ?? "").split("-").map((offset) => parseInt(offset));
    const named = start >= 0 && end > start && tokens.at(start) < tokens.count;
    const clicked = token >= 0 && token < tokens.count;
    const copies = this.sample.copies.filter((copy) => copy.start === start && copy.end === end);
    const copy = copies.find(({ kind }) => kind === "match") ?? copies[0];
    const cards = clicked ? this.explain(token) : copy ? [[copy, this.card(copy)]] : [];
    if (this.corpus && !clicked && copy?.kind in CHANGED)
      cards.push([copy, this.corpus.card("All sources", copy, tokens)]);
    const last = this.chosen;
    this.chosen = cards[0]?.[0] ?? (named ? tokens.span(start, end) : null);
    const firstHit = this.hits.length ? tokens.at(this.hits[0][0]) : 0;
    this.target = clicked ? token : (this.chosen?.first_token ?? firstHit);

    const panel = byId("source");
    const focused = panel.contains(document.activeElement);
    const close = closeButton(() => this.close());
    panel.classList.toggle("open", cards.length > 0);
    panel.replaceChildren(
      ...(cards.length ? [close, ...cards.map(([, card]) => card)] : this.overview()),
    );
    panel.scrollTop = 0;
    if (!focused) return;
    const jump = panel.querySelector(`[data-span="${spanKey(this.chosen ?? last)}"]`);
    (cards.length ? close : (jump ?? panel)).focus({ preventScroll: !jump });
  }

  draw(page) {
    const { tokens, sample } = this;
    this.page = page;
    const first = page * TOKENS_A_PAGE;
    const stop = Math.min(tokens.count, first + TOKENS_A_PAGE);
    const text = document.createDocumentFragment();
    let done = first ? tokens.ends[first - 1] : 0;
    for (let k = first; k < stop; k++) {
      // Subwords that split one character share its offsets.
      const start = Math.max(done, tokens.starts[k]);
      if (start > done) text.append(this.gap(k, done, start));
      done = Math.max(start, tokens.ends[k]);
      text.append(this.token(k, start, done));
    }
    if (stop === tokens.count) text.append(...this.marked(done, tokens.characters.length));
    byId("text").replaceChildren(text);
    const cut = `: this page has room for only the start of ${number(sample.length)}`;
    this.pager.show(page, tokens.count, this.unit, sample.shown < sample.length ? cut : "");
  }

  /** Some characters of the text, with the search's hits among them marked. */
  marked(start, end) {
    const parts = [];
    for (let from = start, to = start; from < end; from = to) {
      while (to < end && this.isHit[to] === this.isHit[from]) to++;
      const text = this.tokens.slice(from, to);
      parts.push(this.isHit[from] ? make("mark", {}, text) : text);
    }
    return parts;
  }

  token(k, start, end) {
    const [training, context] = ["training", "context"].map(
      (source) => this.tokens.match(source, k).length,
    );
    const span = this.span(k, start, end, training, context);
    span.title = `Longest match here: ${training} in the corpus, ${context} in the context`;
    if (!training && !context && this.sample.settings.words && isWord(span.textContent))
      span.classList.add("novel");
    if (this.edits.has(k)) span.classList.add(this.edits.get(k), "copy");
    if (this.shared.has(k)) span.classList.add("shared", "copy");
    if (this.chosen && holds(this.chosen, k)) {
      span.classList.add("chosen");
      span.classList.toggle("first", k === this.chosen.first_token);
      span.classList.toggle("last", !holds(this.chosen, k + 1));
    }
    return span;
  }

  /** The space before token `k` is shaded only inside a match, so that two matches stay apart. */
  gap(k, start, end) {
    const across = (source) => {
      const matches = k ? [k - 1, k].map((token) => this.tokens.match(source, token)) : [];
      return Math.max(
        0,
        ...matches.filter((m) => holds(m, k - 1) && holds(m, k)).map((m) => m.length),
      );
    };
    const span = this.span(k, start, end, across("training"), across("context"));
    if (this.chosen && holds(this.chosen, k - 1) && holds(this.chosen, k))
      span.classList.add("chosen");
    return span;
  }

  span(k, start, end, training, context) {
    const span = make("span", {}, ...this.marked(start, end));
    const [copied, repeated] = [shade("training", training), shade("context", context)];
    span.dataset.token = k;
    if (copied) span.classList.add("copy", `t${copied}`);
    if (repeated) span.classList.add("copy", `c${repeated}`);
    return span;
  }

  /** Where token `k` comes from, as [span, card]: a changed passage, a match, a repeat, or several. */
  explain(k) {
    const { sample, tokens, unit } = this;
    const stored = (kind) => sample.copies.filter((copy) => copy.kind === kind && holds(copy, k));
    const [match, repeat] = [tokens.match("training", k), tokens.match("context", k)];
    const sourced = stored("match").find(({ length }) => length >= match.length);
    const [changed] = [...stored("near"), ...stored("reworded")];
    const copy = sourced ?? (this.corpus ? match : (stored("exact")[0] ?? match));
    const cards = [];
    if (copy.kind || (shade("training", copy.length) && (this.corpus || !changed)))
      cards.push([copy, this.card(copy)]);
    if (shade("context", repeat.length))
      cards.push([repeat, repeatCard(repeat, sample, tokens, unit)]);
    cards.sort(([a], [b]) => b.length - a.length);
    if (changed) cards.unshift([changed, this.card(changed)]);
    return cards;
  }

  card(copy) {
    const { tokens, unit, corpus } = this;
    if (copy.kind === "near") return nearCard(copy, tokens, unit);
    if (copy.kind === "reworded") return rewordedCard(copy, unit);
    const passage = this.supercopyAround(copy);
    if (corpus) return corpus.card(copyTitle(copy, passage, unit), copy, tokens);
    return matchCard(copy, passage, tokens, unit, this.sample.settings.exact);
  }

  supercopyAround({ first_token: first, length }) {
    const around = (copy) => holds(copy, first) && holds(copy, first + length - 1);
    return this.sample.copies.find((copy) => copy.supercopy && around(copy));
  }

  isListedAsMatch(passage) {
    const middle = passage.first_token + (passage.length >> 1);
    const shows = (match) =>
      passage.supercopy ? this.supercopyAround(match) === passage : holds(match, middle);
    const matches = this.sample.copies.filter((copy) => copy.kind === "match");
    return passage.kind === "exact" && matches.some(shows);
  }

  /** What the panel holds while no source is open: the search's hits, and the sample's copies. */
  overview() {
    const { sample, tokens, unit } = this;
    const hits = this.hits.slice(0, LISTED_HITS).map(([start, end]) => {
      const before = tokens.slice(Math.max(0, start - 30), start);
      const hit = [before.length, before.length + tokens.slice(start, end).length];
      const line = before + tokens.slice(start, end + 80);
      return this.jump({ start, end }, ...excerpt(line, [hit], 20, 200));
    });
    const listed = sample.copies.filter(
      (copy) => copy.kind === "match" || !this.isListedAsMatch(copy),
    );
    // Only matches are weighed, and not in older results. Passages come before them.
    const weighed = listed.some((copy) => copy.evidence != null);
    const weight = (copy) => copy.evidence ?? Number.MAX_VALUE;
    listed.sort((a, b) => weight(b) - weight(a) || b.length - a.length);
    const copies = listed.map((copy) => {
      const kind = CHANGED[copy.kind] ?? (this.supercopyAround(copy) ? ", supercopy" : "");
      const opening = tokens.text(copy.first_token, copy.first_token + Math.min(copy.length, 30));
      const common = copy.count > 1 ? `, ${times(copy.count)}` : "";
      return this.jump(copy, make("b", {}, counted(copy.length, unit) + kind + common), opening);
    });
    const heading = weighed ? "Strongest copies" : "Longest copies";
    return [
      ...(hits.length ? [make("h4", {}, counted(this.hits.length, "hit")), ...hits] : []),
      make("h4", {}, copies.length ? heading : "Sources"),
      make("p.quiet", {}, this.hint()),
      ...copies,
    ];
  }

  hint() {
    const { sample, tokens, unit } = this;
    const shaded = (source) => tokens.lengths[source].some((length) => shade(source, length));
    if (sample.copies.some((copy) => copy.source_file) || (this.corpus && shaded("training")))
      return "Click shaded text to see where it comes from.";
    const copying = !shaded("training")
      ? `No run of ${counted(SHADES.training[0], unit)} here is in the corpus.`
      : sample.settings.exact
        ? "The results keep no source for matches this short. raven serve shows them."
        : "A sketch holds no sources.";
    return copying + (shaded("context") ? " Click underlined text to see what it repeats." : "");
  }

  jump(place, ...content) {
    const span = spanKey(place);
    const onclick = () => {
      this.go({ span });
      this.reveal();
    };
    const button = make("button.jump", { onclick }, ...content);
    button.dataset.span = span;
    return button;
  }

  /** The element of the chosen token, or of the search's first hit. */
  targetElement() {
    const wanted = this.chosen || this.hits.length;
    return wanted ? byId("text").querySelector(`[data-token="${this.target}"][title]`) : null;
  }

  scrollPane() {
    const [target, pane] = [this.targetElement(), byId("sample")];
    if (!target) return;
    const [box, frame] = [target, pane].map((element) => element.getBoundingClientRect());
    if (box.top < frame.top || box.bottom > frame.bottom)
      pane.scrollTop += box.top - frame.top - 60;
  }

  /** Bring the title, the chosen span and the top of its source on screen together. */
  reveal() {
    byId("reader").scrollIntoView();
    const top = this.targetElement()?.getBoundingClientRect().top;
    if (this.isStacked() && top > 0.4 * innerHeight) scrollBy(0, top - 0.3 * innerHeight);
  }
}
