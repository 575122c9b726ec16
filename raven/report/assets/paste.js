// The page of `raven serve` on which a pasted text is traced.

const LISTED_SPANS = 100;
const UNSPACED_LETTER = new RegExp(`(?!${LETTER})\\p{L}`, "u");
const { unit: indexUnit, most, tokenizer, case: letterCase } = byId("trace").dataset;
const reader = new Reader(indexUnit, new ServedCorpus(indexUnit));
const form = byId("paste");
const settings = {
  exact: true,
  words: indexUnit === "word",
  tokenizer,
  lowercase: letterCase === "lower",
};

/** The server's trace, as a sample for the reader. */
function tracedSample(text, prompt, trace) {
  const rows = trace.offsets.flatMap(([start, end], k) => [
    start - (k ? trace.offsets[k - 1][1] : 0),
    end - start,
    trace.match_lengths[k],
    trace.context_match_lengths[k],
  ]);
  const { length } = trace.offsets;
  // The tokens of Chinese or Thai are less than words.
  const unit = tokenizer === "words" && UNSPACED_LETTER.test(text) ? "token" : indexUnit;
  const longest = trace.match_lengths.reduce((a, b) => Math.max(a, b), 0);
  const copied = trace.copied_share == null ? "" : `${percent(trace.copied_share)} copied · `;
  const title = [`${copied}Longest match: ${counted(longest, unit)}`];
  const sample = { text, prompt, length, shown: length, rows, settings, unit, title, keys: {} };
  const tokens = new Tokens(sample);
  sample.copies = trace.spans.map(({ start, end, count, evidence }) => ({
    ...tokens.span(start, end),
    count,
    evidence,
    kind: "match",
  }));
  return sample;
}

function tell(message) {
  byId("trace-status").hidden = !message;
  byId("trace-status").textContent = message;
}

let traced = {};

async function show({ text = "", prompt = "" }) {
  if (text !== traced.text || prompt !== traced.prompt) {
    [form.text.value, form.prompt.value] = [text, prompt];
    form.prompt.parentNode.open = prompt !== "";
    const asked = (traced = { text, prompt });
    reader.show(null, {});
    tell(text && "Tracing…");
    if (!text) return;
    try {
      const trace = await ask("trace", { text, prompt, spans: LISTED_SPANS, sources: 0 });
      asked.sample = tracedSample(text, prompt, trace);
    } catch (error) {
      if (asked === traced) tell(error.message);
      asked.text = null; // so that the same text can be tried again
    }
    if (asked !== traced) return;
  }
  if (!traced.sample) return;
  tell("");
  reader.unit = traced.sample.unit;
  reader.show(traced.sample, address.state);
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const [text, prompt] = [form.text.value, form.prompt.value];
  const size = Math.max(...[text, prompt].map((part) => Array.from(part).length));
  if (size > most) {
    reader.show(null, {});
    return tell(
      `That is ${number(size)} characters, and this page takes ${number(+most)}. Use raven score.`,
    );
  }
  await address.go({ ...NO_SPAN, text, prompt });
  byId("reader").scrollIntoView({ block: "nearest" });
};
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});

await address.watch(show);
if (reader.chosen) reader.reveal();
document.body.dataset.ready = "";
