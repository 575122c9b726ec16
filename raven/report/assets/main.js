// The report: its lists, and the reader under the list of samples.

/** The bytes of an element that holds gzip in base 64. */
async function unpack(id) {
  const letters = atob(byId(id).textContent);
  const bytes = new Uint8Array(letters.length);
  for (let k = 0; k < letters.length; k++) bytes[k] = letters.charCodeAt(k);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

const [data, tokenRows] = await Promise.all([
  unpack("records").then((response) => response.json()),
  unpack("tokens").then(async (response) => new Int32Array(await response.arrayBuffer())),
]);
const groupOf = (row) => data.groups[row.group];
const sampleOf = (row) => data.samples[row.sample];
const hasCopy = (kind) => (sample) => sample.copies.some((copy) => copy.kind === kind);

// An address names a sample by its id and its group, and by `nth` where ids repeat.
const NO_SAMPLE = { sample: null, of: null, nth: null, ...NO_SPAN };
const nameIn = ({ sample, of, nth }) =>
  JSON.stringify([sample ?? "", of || data.groups[0].name, Number(nth ?? 1)]);
const [samplesByName, timesSeen] = [new Map(), new Map()];
let offset = 0;
for (const sample of data.samples) {
  const group = groupOf(sample);
  const keys = { sample: sample.id, of: group.name, nth: null };
  const nth = (timesSeen.get(nameIn(keys)) ?? 0) + 1;
  timesSeen.set(nameIn(keys), nth);
  sample.keys = nth > 1 ? { ...keys, nth } : keys;
  samplesByName.set(nameIn(sample.keys), sample);
  sample.settings = group;
  sample.evidence = sample.copies.reduce((most, copy) => Math.max(most, copy.evidence ?? 0), 0);
  sample.rows = tokenRows.subarray(4 * offset, 4 * (offset += sample.shown));
  sample.title = [
    "Sample ",
    make("bdi", {}, sample.id),
    make("span.quiet", {}, " · ", make("bdi", {}, group.name)),
  ];
}

const unit = data.unit.slice(0, -1);
const reader = new Reader(unit, "served" in document.body.dataset ? new ServedCorpus(unit) : null);

const groupFilter = {
  key: "group",
  all: "All groups",
  options: data.groups.map(({ name }, k) => [name, name, (row) => row.group === k]),
};
const groupColumn = data.groups[1] ? [column("Group", "short", (row) => groupOf(row).name)] : [];

function opening(sample, pattern) {
  const text = samples.place === "prompts" && pattern ? sample.prompt : sample.text;
  return excerpt(text, samples.place === "ids" ? [] : hitsIn(text, pattern), 20, 200);
}

function copiedShare({ copied }) {
  if (copied == null) return ["–"];
  return [percent(copied), make("span.meter", { style: `--share: ${100 * copied}%` })];
}

/** The changes to the address that open a sample, at a span of its characters if one is given. */
function opened(sample, span = null) {
  return { ...NO_SAMPLE, ...samples.revealing(sample), ...sample.keys, span: spanKey(span) };
}

/** A key that is held down makes one step of history. */
function stepTo(sample, event) {
  address.go(opened(sample), { cause: "step", continues: event.repeat });
}

function jumpTo(sample, span) {
  address.go(opened(sample, span));
  reader.reveal();
  byId("sample").focus({ preventScroll: true });
}

const samples = new List(byId("sample-list"), {
  noun: "sample",
  prefix: "",
  rows: data.samples,
  order: (a, b) =>
    groupOf(a).baseline - groupOf(b).baseline || b.evidence - a.evidence || b.longest - a.longest,
  columns: [
    ...groupColumn,
    column("Id", "short", "id"),
    column("Text", "opening", "text", opening),
    column("Length", "number", "length"),
    column("Longest copy", "number", "longest"),
    column("Longest repeat", "number", "repeat"),
    column("Copied", "number", "copied", copiedShare),
    ...(data.samples.some((sample) => sample.perplexity != null)
      ? [column("Perplexity", "number", "perplexity", (row) => [row.perplexity?.toFixed(1) ?? "–"])]
      : []),
  ],
  filters: [
    groupFilter,
    {
      key: "with",
      all: "With or without copies",
      options: [
        ["supercopy", "With a supercopy", (sample) => sample.copies.some((c) => c.supercopy)],
        ["near-copy", "With a near copy", hasCopy("near")],
        ["reworded", "With a reworded passage", hasCopy("reworded")],
      ],
    },
  ],
  places: [
    ["", "In the text", (sample) => [sample.text]],
    ["prompts", "In the prompt", (sample) => [sample.prompt]],
    ["ids", "In the id", (sample) => [sample.id]],
  ],
  clears: NO_SAMPLE,
  step: stepTo,
  open(sample, event) {
    if (event.key === "Enter") return jumpTo(sample);
    address.go(opened(sample));
    if (reader.isStacked()) reader.reveal();
    else byId("sample-title").scrollIntoView({ block: "nearest" });
  },
});
const lists = exampleLists();

/** `place` is a span of a sample, which the page may lack. */
function openExample(place) {
  if (sampleOf(place)) jumpTo(sampleOf(place), place);
}

/** A link to such a place. Its address has no search or filter, which might hide the sample. */
function spanLink(place) {
  const href = address.link({ span: spanKey(place) }, sampleOf(place).keys);
  return linkTo(href, () => openExample(place));
}

function show(state) {
  samples.select(state);
  const named = samplesByName.get(nameIn(state));
  const sample = samples.found.includes(named) ? named : samples.found[0];
  byId("no-such-sample").hidden = !state.sample || sample === named;
  samples.show(state, sample);
  const search = { "": { text: samples.pattern }, prompts: { prompt: samples.pattern } };
  reader.show(sample, sample === named ? state : {}, search[samples.place]);
  byId("previous-sample").ariaDisabled = String(!neighbour(-1));
  byId("next-sample").ariaDisabled = String(!neighbour(1));
  for (const list of Object.values(lists)) list.show(state);
  byId("symbols")?.replaceChildren(...symbolKey([...lists.structure.lines.keys()]));
}

const neighbour = (step) => samples.found[samples.found.indexOf(reader.sample) + step];

function stepBy(step, event) {
  if (!neighbour(step)) return;
  const inList = samples.body.contains(document.activeElement);
  stepTo(neighbour(step), event);
  if (inList) samples.lines.get(reader.sample).focus();
  else if (byId("reader").getBoundingClientRect().top < 0) reader.reveal();
}

byId("previous-sample").onclick = (event) => stepBy(-1, event);
byId("next-sample").onclick = (event) => stepBy(1, event);
addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const { top, bottom } = byId("reader").getBoundingClientRect();
  const reading =
    event.target.closest("#reader, #sample-list tbody") ||
    (event.target === document.body && top < innerHeight && bottom > 0);
  if (!step || !reading || withModifier(event)) return;
  event.preventDefault();
  stepBy(step, event);
});

// A link to a section keeps the rest of the address.
for (const link of document.querySelectorAll("nav a[href^='#']")) {
  link.onclick = (event) => {
    event.preventDefault();
    address.go({ section: link.hash.slice(1) });
    byId(link.hash.slice(1)).scrollIntoView();
  };
}

if (byId("strongest-copy")) Object.assign(byId("strongest-copy"), spanLink(data.strongest_copy));

/** Open the page at what its address is about. */
function scrollToSubject(state) {
  const isUsed = ({ prefix }) => Object.keys(state).some((key) => key.startsWith(prefix));
  const used = Object.values(lists).find(isUsed);
  if (state.section) byId(state.section)?.scrollIntoView();
  else if (state.sample && byId("no-such-sample").hidden) reader.reveal();
  else if (used) used.root.closest("section").scrollIntoView();
  else if (Object.values(state).some(Boolean)) byId("samples").scrollIntoView();
}

address.watch(show);
scrollToSubject(address.state);
document.body.dataset.ready = "";
