"""Every figure by name: its numbers, the way it is drawn, and its caption."""

import io
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imsave

from raven.errors import RavenError
from raven.figures import charts, count_charts, curves, rows, sweep_charts
from raven.figures.model import Chart
from raven.figures.paper import Canvas, canvas
from raven.measures.definition import Quantity
from raven.results.selection import ResultsLike, Selection, select
from raven.results.sweeps import sweep
from raven.tables.answer import headline_quantities
from raven.tables.extraction import extraction_quantities

# Each format's metadata. It has no date, so that the same numbers give the same bytes.
FORMATS: dict[str, dict[str, None] | None] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
    "png": None,
}


@dataclass(frozen=True)
class Design:
    chart: Callable[..., Chart]
    draw: Callable[[Canvas, Chart], None]
    title: str
    caption: str


FIGURES = {
    "novelty-by-n": Design(
        charts.novelty_by_n,
        curves.draw_shares,
        "Novelty by n",
        "The share of n-grams found neither in the corpus nor earlier in the prompt and sample.",
    ),
    "novelty-by-n-training": Design(
        partial(charts.novelty_by_n, source="training"),
        curves.draw_shares,
        "Against the corpus alone",
        "The share of n-grams that are not in the corpus.",
    ),
    "novelty-by-n-context": Design(
        partial(charts.novelty_by_n, source="context"),
        curves.draw_shares,
        "Against the context alone",
        "The share of n-grams that do not repeat the prompt or the sample so far.",
    ),
    "baseline-difference": Design(
        charts.baseline_difference,
        curves.draw_differences,
        "Difference from the baseline",
        "Novelty minus the baseline's, in percentage points. Below zero is less novel.",
    ),
    "duplication-tail": Design(
        charts.duplication_tail,
        curves.draw_tail,
        "The long tail",
        "The share of n-grams that are in the corpus, up to the longest copy.",
    ),
    "match-lengths": Design(
        charts.match_lengths,
        curves.draw_curves,
        "Match lengths",
        "How long the training match that ends at each token is.",
    ),
    "coverage": Design(
        charts.coverage,
        curves.draw_shares,
        "Coverage",
        "The share of the text that lies inside a training match of at least L tokens.",
    ),
    "novelty-by-position": Design(
        charts.novelty_by_position,
        curves.draw_positions,
        "Novelty by position",
        "The size of the smallest n-gram that ends at a token and is not in the corpus, "
        "truncated at 10 and averaged over each 100 positions after the first 100.",
    ),
    "syntactic-novelty": Design(
        charts.syntactic_novelty,
        rows.draw_structures,
        "Syntactic novelty",
        "The share of structures found neither in the corpus nor in the context.",
    ),
    "pos-sequences-by-length": Design(
        charts.pos_sequences_by_length,
        curves.draw_shares,
        "POS sequences by sentence length",
        "The share of sentences with a new sequence of tags. Short ones seldom have one.",
    ),
    "dependency-paths": Design(
        charts.dependency_paths,
        curves.draw_shares,
        "Dependency paths",
        "The share of new paths from a word towards the root, by their words and relations.",
    ),
    "unlabelled-paths": Design(
        partial(charts.dependency_paths, relations=False),
        curves.draw_shares,
        "Unlabelled paths",
        "The share of new paths from a word towards the root, by their words alone.",
    ),
    "leakage-by-copies": Design(
        charts.leakage_by_copies,
        curves.draw_curves,
        "Leakage against copies",
        "Of the corpus's distinct records that have so many copies, the share that is reproduced.",
    ),
    "corpus-counts": Design(
        count_charts.corpus_counts,
        rows.draw_counts,
        "Is copied text repeated in the corpus?",
        "How often the corpus holds the n-grams of supercopies, beside n-grams drawn at random.",
    ),
    "corpus-count-distribution": Design(
        count_charts.corpus_count_distribution,
        curves.draw_steps,
        "Corpus counts of supercopies",
        "The share of supercopied and of random n-grams that the corpus has at least so often.",
    ),
    "corpus-count-distribution-longest": Design(
        partial(count_charts.corpus_count_distribution, longest=True),
        curves.draw_steps,
        "Corpus counts of the longest copies",
        "Of each sample's longest copy, the share that the corpus has at least so often.",
    ),
    "novelty-against-perplexity": Design(
        sweep_charts.novelty_against_perplexity,
        curves.draw_scatter,
        "Novelty against quality",
        "Lower perplexity is more fluent text. A star marks the baseline, "
        "and lines join the steps of a sweep.",
    ),
    "pointwise-against-perplexity": Design(
        sweep_charts.pointwise_against_perplexity,
        curves.draw_scatter,
        "The pointwise score against quality",
        "The size of the smallest novel n-gram at each token, truncated at 5 and averaged.",
    ),
    "pointwise-against-perplexity-untruncated": Design(
        partial(sweep_charts.pointwise_against_perplexity, truncated=False),
        curves.draw_scatter,
        "The untruncated score against quality",
        "The mean size of the smallest novel n-gram at each token, which long copies dominate.",
    ),
    **{
        f"pointwise-against-{setting.replace('_', '-')}": Design(
            partial(sweep_charts.pointwise_against_decoding, setting=setting),
            curves.draw_curves,
            f"The pointwise score against {name.lower()}",
            "The size of the smallest novel n-gram at each token, truncated at 5 and averaged.",
        )
        for setting, name in sweep_charts.DECODING_SETTINGS.items()
    },
    "extraction": Design(
        charts.extraction,
        curves.draw_shares,
        "Extraction",
        "How far samples follow the true continuation of their prompt.",
    ),
    "corpus-heat-map": Design(
        charts.corpus_heat_map,
        rows.draw_heat_map,
        "Groups against corpora",
        "The share of each group that is copied from each corpus, and from all together.",
    ),
    "corpus-heat-map-only": Design(
        partial(charts.corpus_heat_map, only_here=True),
        rows.draw_heat_map,
        "What only one corpus explains",
        "The share of each group's copied text that no other corpus has.",
    ),
    "all-measures": Design(
        charts.all_measures,
        rows.draw_measures,
        "All measures",
        "Each measure that is one number a group, on a scale of its own.",
    ),
    "against-field": Design(sweep_charts.against_field, curves.draw_curves, "", ""),
}
_EXTRACTION_FIGURES = {
    "extraction-by-copies": Design(
        charts.extraction_by_copies,
        curves.draw_shares,
        "Extraction against copies",
        "The share of passages whose whole suffix greedy decoding gives.",
    ),
    "chance-by-copies": Design(
        partial(charts.extraction_by_copies, tries=100),
        curves.draw_shares,
        "Extraction by sampling",
        "The mean chance that one of 100 samples is the passage's whole suffix.",
    ),
    "against-field": FIGURES["against-field"],
}
# By the command whose results they draw. The first of each is its main figure.
CATALOGUES = {"score": FIGURES, "extract": _EXTRACTION_FIGURES}


def draw(
    name: str,
    results: ResultsLike,
    ax: Axes | None = None,
    *,
    width: str | float = "column",
    **options: Any,
) -> Axes:
    """Draw a figure on `ax`, or on a new pyplot figure of the given width."""
    selection = select(results)
    designs = CATALOGUES[selection.command]
    if name not in designs:
        raise RavenError(
            f"No figure is named {name!r} for results of `raven {selection.command}`. "
            f"The figures: {', '.join(designs)}."
        )
    chart = designs[name].chart(selection, **options)
    if not chart.drawn:
        raise RavenError(f"The figure {name} needs results with {chart.needs}.")
    with canvas(ax, width, managed=True) as surface:
        designs[name].draw(surface, chart)
    return surface.ax


def charts_of(
    selection: Selection, quantities: Sequence[Quantity] = (), field: str | None = None
) -> dict[str, tuple[Design, Chart]]:
    """By name, the figures for which the results hold something.

    Against a numeric field there is one for each of `quantities`, or else for the headline's.
    """
    designs = dict(CATALOGUES[selection.command])
    template = designs.pop("against-field")
    if along := sweep(selection, field):
        usual = headline_quantities if selection.command == "score" else extraction_quantities
        for quantity in quantities or usual(selection):
            pairs = zip(quantity.measure.parameters, quantity.parameters, strict=True)
            named = [quantity.measure.key, *(v for p, (_, v) in pairs if v != p.default)]
            designs[along.file_name(*named)] = replace(
                template,
                chart=partial(template.chart, measure=quantity, field=along.field),
                title=f"{quantity.label(selection.settings)} against {along.field}",
                caption=quantity.meaning(selection.settings),
            )
    made = {name: (design, design.chart(selection)) for name, design in designs.items()}
    return {name: (design, chart) for name, (design, chart) in made.items() if chart.drawn}


def render(design: Design, chart: Chart, width: float, formats: list[str]) -> dict[str, bytes]:
    """A figure's file in each format."""
    with canvas(None, width, managed=False) as surface:
        design.draw(surface, chart)
        # Laid out once, rather than again for each format.
        layout = surface.figure.get_layout_engine()
        assert layout is not None
        layout.execute(surface.figure)
        surface.figure.set_layout_engine(None)
    figure = surface.figure

    def saved(format: str) -> bytes:
        figure.savefig(content := io.BytesIO(), format=format, metadata=FORMATS.get(format))
        return content.getvalue()

    with ThreadPoolExecutor(1) as thread:  # compresses the pixels while other formats are drawn
        png = thread.submit(_png, saved("rgba"), figure) if "png" in formats else None
        files = {format: saved(format) for format in formats if format != "png"}
    return files | ({"png": png.result()} if png else {})


def _png(rgba: bytes, figure: Figure) -> bytes:
    width, height = figure.canvas.get_width_height()
    pixels = np.frombuffer(rgba, np.uint8).reshape(height, width, 4)
    imsave(content := io.BytesIO(), pixels, format="png", origin="upper", dpi=figure.dpi)
    return content.getvalue()
