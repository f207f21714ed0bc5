"""Write a report: one HTML page that needs no other file and runs no script, and its files.

Runs, sweeps and evaluations all use `Page`. They differ only in their template and their data.
"""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from addition_dataset.problems import problem_in
from addition_dataset.writing.atomic import write_whole

from ..analysis.formatting import CUT, in_columns, percent, printable, shorten, words_for
from ..config.recipe import recipe_text
from .markup import FileContent, write_files
from .stamps import FIGURES, PAGE, TABLES, Written
from .terminal import evidence
from .terms import define_terms

if TYPE_CHECKING:
    from .figures.canvas import Picture


@dataclass(frozen=True)
class Report:
    """The files that `report` wrote."""

    path: Path
    """The HTML page."""
    figures: dict[str, Path] = field(repr=False)
    """The PNG file of each figure, by name: `map` for a run, `NAME/map` for a row of a sweep.

    Beside each one are the same figure as `.pdf` and `.svg`, and its data as `.csv`.
    """
    tables: dict[str, Path] = field(default_factory=dict, repr=False)
    """The file of each table, by its name, such as `results.tex`. A single run has none."""


def unchanged_report(folder: Path, stamp: str) -> Report | None:
    """Return the report in this folder, if it was written with this stamp and is untouched."""
    if not (paths := Written(folder).current(PAGE, stamp)):
        return None
    figures = {
        path.relative_to(folder / FIGURES).with_suffix("").as_posix(): path
        for path in paths
        if path.suffix == ".png"
    }
    tables = {path.name: path for path in paths if path.parent == folder / TABLES}
    return Report(folder / PAGE, figures, tables)


@dataclass(frozen=True)
class Page:
    """The content of a report, before anything is drawn or written."""

    heading: str
    title: str
    """The names of the folders, or of the model, that the report is about."""
    template: str
    """The file in `templates/` that gives the body of the page, without its suffixes."""
    variables: Mapping[str, Any]
    figures: Mapping[str, "Picture"]
    tables: Mapping[str, FileContent] = field(default_factory=dict)
    figure_stamps: Mapping[str, str] = field(default_factory=dict)
    """The stamps of those figures that may outlast a change to the rest of the page."""
    is_complete: bool = True
    """False if a model could not be opened. The next report then tries again."""

    def write(self, folder: Path, stamp: str | None = None, also: Sequence[Path] = ()) -> Report:
        """Write `report.html`, `figures/` and `tables/` into the folder.

        `stamp` is that of the whole report, and `also` lists the files of it that exist already.
        """
        # A sweep keeps its own tables at the top of its folder, so these must not go there.
        tables = write_files(self.tables, folder / TABLES)
        written, paths = Written(folder), [*also, *tables.values()]
        paths += self._write_figures(folder, written)
        figures = {name: folder / FIGURES / f"{name}.png" for name in self.figures}
        images = {
            picture: base64.b64encode(figures[name].read_bytes()).decode()
            for name, picture in self.figures.items()
        }
        write_whole(page := folder / PAGE, self._html(images))
        written.add(PAGE, stamp if self.is_complete else None, [page, *paths])
        written.save()
        return Report(page, figures, tables)

    def _write_figures(self, folder: Path, written: Written) -> list[Path]:
        """Draw the figures that are out of date, and return the files of all."""
        from .figures.files import files_of

        stamp = self.figure_stamps.get
        paths = {name: written.current(f"{FIGURES}/{name}", stamp(name)) for name in self.figures}
        outdated = {name: self.figures[name] for name in paths if not paths[name]}
        for name, files in zip(outdated, files_of(outdated.values()), strict=True):
            for suffix, content in files.items():
                write_whole(path := folder / FIGURES / f"{name}.{suffix}", content)
                paths[name].append(path)
            written.add(f"{FIGURES}/{name}", stamp(name), paths[name])
        return [path for files in paths.values() for path in files]

    def _html(self, images: Mapping["Picture", str]) -> str:
        import jinja2

        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        for function in (evidence, in_columns, percent, printable, problem_in, shorten, words_for):
            environment.filters[function.__name__] = function
        environment.globals["define_terms"] = define_terms
        environment.filters["thousands"] = "{:,}".format
        environment.globals |= {"images": images, "CUT": CUT, "recipe_text": recipe_text}
        return environment.get_template("page.html.jinja").render(self.variables, page=self)
