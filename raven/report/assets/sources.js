// The cards beside the text, which say where a span comes from.

const holds = (span, k) => span.first_token <= k && k < span.first_token + span.length;
const times = (count) => (count === 1 ? "once" : counted(count, "time"));
const card = (title, ...parts) => make("div.card", {}, make("h4", {}, title), ...parts);

function facts(pairs) {
  const known = pairs.filter(([, value]) => value != null && value !== "");
  const items = known.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]);
  return make("dl", {}, ...items);
}

function whereFrom(copy, ...more) {
  const file = copy.source_file && `${copy.source_file}, line\u00a0${number(copy.source_line)}`;
  return facts([
    ["Corpus", copy.source_corpus],
    ["File", file],
    ["Document", copy.source_id],
    ["Turn", copy.source_role],
    ...more,
    ["Quotation", copy.source_respaced ? "respaced from tokens" : null],
  ]);
}

/** A source, with the corpus's text on either side. */
const quotation = (before, source, after) =>
  make("blockquote", { dir: "auto" }, before && `… ${before}`, source, after && `${after} …`);

const sourceOf = (copy, tag, ...parts) =>
  quotation(copy.source_before, make(tag, {}, ...parts), copy.source_after);

const copyTitle = (match, passage, unit) =>
  `${passage ? "Supercopy" : "Copy"} of ${counted(match.length, unit)}`;

/** A training match. `passage` is the supercopy that it belongs to, if any. */
function matchCard(match, passage, tokens, unit, exact) {
  const title = copyTitle(match, passage, unit);
  if (!match.source_file) {
    const reason = exact
      ? "Results keep the sources of each sample's longest matches. raven serve shows those of every match."
      : "These results come from a sketch, which holds no sources and estimates long matches.";
    return card(title, make("p.quiet", {}, reason));
  }
  const several = passage?.length > passage?.longest_match;
  return card(
    title,
    whereFrom(
      match,
      ["Count", match.count && `${times(match.count)} in the corpus`],
      [
        "Boilerplate",
        match.boilerplate ? `${counted(match.boilerplate, unit)}, which many records share` : null,
      ],
      ["Passage", several ? `${counted(passage.length, unit)} of overlapping matches` : null],
      ["Commonest part", passage?.max_count > (match.count ?? 0) ? times(passage.max_count) : null],
      ["Shown", several && match === passage ? "its longest match" : null],
    ),
    sourceOf(match, "mark", match.source_text ?? tokens.slice(match.start, match.end)),
  );
}

function nearCard(copy, tokens, unit) {
  const parts = [];
  let done = copy.start;
  for (const edit of copy.edits) {
    const [same, written] = [tokens.slice(done, edit.start), tokens.slice(edit.start, edit.end)];
    parts.push(same);
    if (!written && /\S$/.test(same)) parts.push(" ");
    if (edit.source) parts.push(make("del", { title: "in the corpus" }, edit.source), " ");
    if (written) parts.push(make("ins", { title: "in the sample" }, written));
    done = edit.end;
  }
  parts.push(tokens.slice(done, copy.end));
  const sides = [make("del", {}, "corpus"), " ", make("ins", {}, "sample")];
  const key = make("span", {}, `${copy.edits.length}: `, ...sides);
  return card(
    `Near copy of ${counted(copy.length, unit)}`,
    whereFrom(copy, ["Similarity", copy.similarity.toFixed(3)], ["Edits", key]),
    sourceOf(copy, "mark", ...parts),
  );
}

/** The source of a reworded passage, with the phrases that the two share marked. */
function rewordedCard(copy, unit) {
  const source = Array.from(copy.source_text);
  const slice = (start, end) => source.slice(start, end).join("");
  const parts = [];
  let done = 0;
  for (const phrase of [...copy.phrases].sort((a, b) => a.source_start - b.source_start)) {
    if (phrase.source_end <= done) continue;
    const start = Math.max(done, phrase.source_start);
    const between =
      start - done > 200
        ? `${slice(done, done + 60)}\0${slice(start - 60, start)}`.replace(/\w*\0\w*/, " […] ")
        : slice(done, start);
    parts.push(between, make("mark.shared", {}, slice(start, phrase.source_end)));
    done = phrase.source_end;
  }
  return card(
    `Reworded passage of ${counted(copy.length, unit)}`,
    whereFrom(copy, ["Shared phrases", number(copy.phrases.length)]),
    sourceOf(copy, "span", ...parts),
  );
}

/** A repeat of the context, with its first occurrence where the page has that text. */
function repeatCard(match, sample, tokens, unit) {
  const earlier = tokens.slice(0, tokens.ends[match.first_token + match.length - 2]);
  const before = [sample.prompt, earlier].join(unit !== "subword" && sample.prompt ? " " : "");
  const found = firstOccurrence(before, tokens.slice(match.start, match.end), sample.settings);
  const place = !found
    ? "the prompt or the sample"
    : found[0] < sample.prompt.length
      ? "the prompt"
      : "this sample";
  return card(
    `Repeat of ${counted(match.length, unit)}`,
    make("p.quiet", {}, `It occurs earlier in ${place}.`),
    found && make("blockquote.repeat", { dir: "auto" }, ...excerpt(before, [found], 120)),
  );
}
