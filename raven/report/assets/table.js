const ROWS_A_PAGE = 8;
const collator = new Intl.Collator("en", { numeric: true });

/** A cell's text with the search's hits marked or, with no search, the word that it is about. */
function marked(text, pattern, word) {
  const hits = hitsIn(text, pattern ?? phrasePattern(word ?? "", true));
  const shown = pattern ? hits : hits.filter((range) => text.slice(...range) === word).slice(0, 1);
  return [make("div", { dir: "auto" }, ...withMarks(text, shown))];
}

/** `field` is a row's key, or a function of the row. `show(row, pattern)` fills a cell. */
function column(title, style, field, show) {
  const value = typeof field === "function" ? field : (row) => row[field];
  if (style === "prose") show ??= (row, pattern) => marked(value(row), pattern, row.word);
  show ??= (row) => [style === "number" ? number(value(row)) : value(row)];
  return { title, style, value, show };
}

/**
 * A list that can be searched, filtered, sorted and paged. It draws only the rows in view.
 *
 * prefix: starts each of the list's keys in the address
 * columns: each made by `column`
 * filters: {key, all, options: [[value, label, test(row)]]}, one menu each
 * places: [[value, label, texts(row)]], where a search can look; the first is the default
 * open(row, event): called for a click and for Enter
 * step(row, event): called, if given, when an arrow key reaches a row
 * clears: what else in the address a new search or filter outdates
 */
class List {
  constructor(root, options) {
    const { noun, rows, columns, filters, places, order = () => 0 } = options;
    Object.assign(this, { prefix: `${noun}-`, clears: {}, lines: new Map(), root }, options);
    this.rows = [...rows].sort(order);
    const hint = `Search the ${noun}s`;
    this.search = make("input", { type: "search", placeholder: hint, ariaLabel: hint });
    this.search.oninput = () => this.type();
    this.search.onchange = () => (this.typing = null);
    this.filters = filters
      .map((filter) => ({
        ...filter,
        options: filter.options.filter(([, , test]) => rows.some(test)),
      }))
      .filter(({ options }) => options.some(([, , test]) => !rows.every(test)));
    const ways = [
      ["", "Whole words"],
      ["parts", "Parts of words"],
    ];
    this.menus = new Map([
      this.menu("match", "How to match", ways),
      ...(places.length > 1 ? [this.menu("in", "Where to search", places)] : []),
      ...this.filters.map(({ key, all, options }) => this.menu(key, all, [["", all], ...options])),
    ]);
    this.heads = columns.map((column) => {
      const button = make("button", { onclick: () => this.sortBy(column) }, column.title);
      return make(`th.${column.style}`, { scope: "col" }, button);
    });
    this.body = make("tbody");
    const [head, pages] = [make("thead", {}, make("tr", {}, ...this.heads)), make("p.pages")];
    this.pager = new Pager(pages, ROWS_A_PAGE, (page) => this.go({ page: page + 1 }));
    root.classList.add("list");
    root.append(
      make("div.controls", {}, this.search, ...this.menus.values()),
      make("div.scrolls", {}, make("table", {}, head, this.body)),
      pages,
    );
  }

  menu(key, label, options) {
    const onchange = ({ target }) => this.go({ [key]: target.value, page: null }, this.clears);
    const items = options.map(([value, text]) => make("option", { value }, text));
    return [key, make("select", { name: key, ariaLabel: label, onchange }, ...items)];
  }

  keyed(changes) {
    return Object.fromEntries(
      Object.entries(changes).map(([k, value]) => [this.prefix + k, value]),
    );
  }

  go(changes, others = {}, how = {}) {
    address.go({ ...others, ...this.keyed(changes) }, how);
  }

  /** The changes to the address after which the list holds `row`, on the page in view. */
  revealing(row) {
    const hiding = this.found.includes(row) ? [] : ["search", ...this.menus.keys()];
    return this.keyed(Object.fromEntries([...hiding, "page"].map((key) => [key, null])));
  }

  /** A search is one step of history, however many keys it took. Deleting starts the next. */
  type() {
    const [query, last] = [this.search.value, this.query];
    const typing = query.startsWith(last) ? "adding" : last.startsWith(query) ? "deleting" : "anew";
    const continues =
      typing === "adding" ? !!this.typing : typing === "deleting" && this.typing === typing;
    this.typing = typing;
    this.go({ search: query, page: null }, this.clears, { cause: this.search, continues });
  }

  sortBy({ title, style }) {
    const [first, second] = style === "number" ? [`-${title}`, title] : [title, `-${title}`];
    this.go({ sort: this.sorting === first ? second : first, page: 1 });
  }

  /** Set the controls as the address says, and find the rows that they leave. */
  select(state) {
    const value = (key) => state[this.prefix + key] ?? "";
    const choices = JSON.stringify(["search", "sort", ...this.menus.keys()].map(value));
    if (choices === this.choices) return;
    Object.assign(this, { choices, query: value("search"), sorting: value("sort") });
    if (this.search.value !== this.query) this.search.value = this.query;
    for (const [key, menu] of this.menus) {
      menu.value = value(key);
      if (menu.selectedIndex < 0) menu.selectedIndex = 0;
    }
    const chosen = (options, key) => options.find(([name]) => name === value(key));
    const tests = this.filters.flatMap(({ key, options }) => chosen(options, key)?.[2] ?? []);
    const [place, , texts] = chosen(this.places, "in") ?? this.places[0];
    const pattern = phrasePattern(this.query, value("match") !== "parts");
    if (pattern) tests.push((row) => texts(row).some((text) => text?.search(pattern) >= 0));
    Object.assign(this, { pattern, place });
    this.found = this.sorted(this.rows.filter((row) => tests.every((test) => test(row))));
  }

  sorted(rows) {
    const column = this.columns.find(({ title }) => title === this.sorting.replace(/^-/, ""));
    const sign = this.sorting.startsWith("-") ? -1 : 1;
    this.heads.forEach((head, k) => {
      head.ariaSort = this.columns[k] !== column ? null : sign > 0 ? "ascending" : "descending";
    });
    if (!column) return rows;
    const compare =
      column.style === "number"
        ? (a, b) => (a ?? -1) - (b ?? -1)
        : (a, b) => collator.compare(a ?? "", b ?? "");
    return rows.sort((a, b) => sign * compare(column.value(a), column.value(b)));
  }

  /** Draw the page that the address names, or else the one that holds the `current` row. */
  show(state, current = null) {
    this.select(state);
    const { found } = this;
    const holding = Math.floor(found.indexOf(current) / ROWS_A_PAGE) + 1;
    const page = pageIn(
      state[`${this.prefix}page`] ?? holding,
      Math.ceil(found.length / ROWS_A_PAGE),
    );
    if (this.drawn !== page + this.choices) {
      this.drawn = page + this.choices;
      const focused = this.body.contains(document.activeElement);
      const rows = found.slice(page * ROWS_A_PAGE, (page + 1) * ROWS_A_PAGE);
      this.lines = new Map(rows.map((row) => [row, this.line(row)]));
      this.body.replaceChildren(...this.lines.values());
      if (focused)
        (this.lines.get(current) ?? this.body.firstChild)?.focus({ preventScroll: true });
      const all = found.length < this.rows.length ? `, out of ${number(this.rows.length)}` : "";
      this.pager.show(page, found.length, this.noun, all);
    }
    for (const [row, line] of this.lines) line.ariaCurrent = row === current ? "true" : null;
  }

  line(row) {
    const cells = this.columns.map(({ title, style, value, show }) => {
      const cell = make(`td.${style}`, {}, ...show(row, this.pattern));
      if (style === "short") cell.title = value(row) ?? "";
      cell.dataset.label = title;
      return cell;
    });
    const line = make("tr", { tabIndex: 0, onclick: (event) => this.open(row, event) }, ...cells);
    line.addEventListener("keydown", (event) => this.press(event, row));
    return line;
  }

  /** Every key that is not named here stays the browser's. */
  press(event, row) {
    const at = this.found.indexOf(row);
    const moves = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: this.found.length - 1 };
    const [to, opens] = [moves[event.key], event.key === "Enter" && !event.target.href];
    if (withModifier(event) || (to === undefined && !opens)) return;
    event.preventDefault();
    if (opens) return this.open(row, event);
    const next = this.found[to];
    if (!next) return;
    if (this.step) this.step(next, event);
    else if (!this.lines.has(next)) this.go({ page: Math.floor(to / ROWS_A_PAGE) + 1 });
    this.lines.get(next).focus();
  }
}
