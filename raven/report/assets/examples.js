// The lists whose rows lead to a sample: records, secrets, novel words and novel structures.

const placeOf = (row) => `${row.source_file}:${row.source_line}`;
const recordText = (row) => row.excerpts.map(({ pieces }) => pieces.join("")).join(" … ");

/** A menu of a field's values. `labels` names them, and sets their order. */
function valueFilter(all, key, rows, labels = null) {
  const values = labels ? Object.keys(labels) : [...new Set(rows.map((row) => row[key]))].sort();
  const option = (value) => [value, labels?.[value] ?? value, (row) => row[key] === value];
  return { key, all, options: values.map(option) };
}

/** A record's text with what came out marked or, during a search, with the hits marked. */
function recordCell(row, pattern) {
  if (pattern) return marked(recordText(row), pattern);
  return row.excerpts.map(({ line, pieces }) => {
    const isElsewhere = row.excerpts.length > 1 && line !== row.source_line;
    const label = isElsewhere && make("span.quiet", {}, `Line ${line}: `);
    const parts = pieces.map((piece, k) => (k % 2 ? make("mark", {}, piece) : piece));
    return make("div.record", { dir: "auto" }, label, ...parts);
  });
}

function sampleLinks(row) {
  const links = row.links.map((to) => make("a", spanLink(to), make("bdi", {}, sampleOf(to).id)));
  const more = row.samples - links.length;
  const parts = more ? [...links, `${number(more)}${links.length ? " more" : ""}`] : links;
  return parts.flatMap((part, k) => (k ? [", ", part] : [part]));
}

function recordList() {
  const name = (row) => row.source_id ?? placeOf(row);
  const share = (row) => [(row.distinctive == null ? "≥ " : "") + percent(row.share)];
  return {
    order: (a, b) => b.reproduced - a.reproduced,
    columns: [
      ...groupColumn,
      column("Record", "name", name, (row) => [
        make("bdi", {}, row.source_id ?? ""),
        make("div.quiet", { title: placeOf(row) }, placeOf(row).split("/").at(-1)),
      ]),
      column("Text", "prose", recordText, recordCell),
      column("Copies", "number", "copies"),
      column("Came out", "number", "reproduced"),
      column("Share", "number", "share", share),
      column("Samples", "name", "samples", sampleLinks),
    ],
    texts: (row) => [recordText(row), name(row), placeOf(row)],
    open: (row) => row.links.length && openExample(row.links[0]),
  };
}

const secretList = (rows) => ({
  order: (a, b) => b.samples - a.samples,
  columns: [
    ...groupColumn,
    column("Kind", "short", "kind"),
    column("Secret", "prose", "text"),
    column("First in", "prose", placeOf),
    column("Samples", "number", "samples"),
  ],
  filters: [valueFilter("All kinds", "kind", rows)],
  texts: (row) => [row.text, placeOf(row)],
});

const wordList = (rows) => ({
  columns: [
    column("Word", "short", "word", (row) => [make("span.novel", {}, row.word)]),
    column("Kind", "short", "category"),
    column("Built on", "short", "base"),
    column("Count", "number", "count"),
    ...groupColumn,
    column("Context", "prose", "context"),
  ],
  filters: [valueFilter("All kinds", "category", rows)],
  texts: (row) => [row.word, row.base, row.context],
});

const structureList = (rows) => ({
  order: (a, b) => !a.generalisation - !b.generalisation,
  columns: [
    column("Kind", "name", (r) => data.generalisations[r.generalisation] ?? data.kinds[r.kind]),
    column("Structure", "structure", "structure", (row, pattern) => marked(row.structure, pattern)),
    ...groupColumn,
    column("Sentence", "prose", "sentence"),
    column("The word in training", "prose", (row) => row.training_sentences?.join(" | ") ?? ""),
  ],
  filters: [
    valueFilter("All kinds", "kind", rows, data.kinds),
    valueFilter("Any use of a word", "generalisation", rows, data.generalisations),
  ],
  texts: (row) => [row.structure, row.sentence],
});

/** By their noun, the lists that have rows. */
function exampleLists() {
  const all = { structure: structureList, record: recordList, secret: secretList, word: wordList };
  const lists = {};
  for (const [noun, describe] of Object.entries(all)) {
    const rows = data[`${noun}s`];
    if (!rows.length) continue;
    for (const row of rows) row.group ??= sampleOf(row).group;
    const { texts, filters = [], open = openExample, ...others } = describe(rows);
    const menus = { filters: [groupFilter, ...filters], places: [["", "", texts]] };
    lists[noun] = new List(byId(`${noun}-list`), { noun, rows, open, ...menus, ...others });
  }
  return lists;
}
