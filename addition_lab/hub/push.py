"""Publish a finished run, or datasets."""

import shlex
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .. import run_folder
from ..plugins import plugin_flags
from ..recipe import SAVED_NAME
from ..run_folder import CARD, CERTIFICATE, RunFolder
from ..training.summary import Run
from .repository import Repository

# By name, so that neither checkpoints, which hold pickles, nor a user's own files get published.
RUN_FILES = (
    *run_folder.MODEL_FILES,
    SAVED_NAME,
    run_folder.RESULTS,
    run_folder.EXAMPLES,
    run_folder.PREDICTIONS,
    run_folder.HISTORY,
    run_folder.ENVIRONMENT,
    run_folder.PLUGINS,
    run_folder.DATA,
    run_folder.AUDIT,
    run_folder.PICTURE,
)


def push_run(path: Path, repository: Repository) -> None:
    run = Run.read(RunFolder(path))

    import addition_models

    from ..scoring.adder import Adder
    from .cards import NOTES, model_card

    adder = Adder.load(path)  # refuses a damaged model
    files: dict[str, Path | bytes] = {n: path / n for n in RUN_FILES if (path / n).is_file()}
    # The installed code, since that is what `addition predict` runs these weights with.
    code = {file.name: file for file in Path(addition_models.__file__).parent.glob("[!_]*.py")}
    if isinstance(adder.model, addition_models.AdditionForCausalLM):
        files |= code
    if run.certificate():
        files[CERTIFICATE] = path / CERTIFICATE
    card = (path / CARD).read_text(encoding="utf-8") if (path / CARD).is_file() else ""
    notes = card.partition(NOTES)[2]

    with _naming_the_retry(run, repository):
        repository.open()
        files[CARD] = model_card(run, adder, repository.id, notes).encode()
        outdated = repository.files().intersection([*RUN_FILES, *code, CERTIFICATE]) - files.keys()
        repository.commit("Publish a trained model", files, delete=sorted(outdated))


@contextmanager
def _naming_the_retry(run: Run, repository: Repository) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        words = ["addition", "push", str(run.output_dir.absolute()), "--repo_id", repository.id]
        command = shlex.join(
            words + plugin_flags(run.settings) + ["--private"] * repository.private
        )
        raise OSError(f"{error}\nThe run is whole on disk. Retry with: {command}") from None


def push_datasets(names: Iterable[str], options: dict[str, Any], repository: Repository) -> None:
    from addition_dataset.builder import AdditionBuilder

    builders = [AdditionBuilder(name, **options) for name in names]
    repository.open()  # before the rows are built, which can take minutes
    with tempfile.TemporaryDirectory() as folder:
        for builder in builders:
            builder.write(folder)
        push_export(Path(folder), repository)


def push_export(folder: Path, repository: Repository) -> None:
    """Add the configs that `addition data` wrote into `folder` to those in the repository."""
    from addition_dataset.export import card_text, data_files, open_card

    configs = open_card(folder / CARD)["configs"]
    files: dict[str, Path | bytes] = dict(data_files(folder, configs))
    repository.open()
    remote = repository.download(CARD) if CARD in repository.files() else None
    files[CARD] = card_text(open_card(remote, f"{CARD} in {repository.id}"), configs).encode()
    repository.commit(f"Publish {', '.join(config['config_name'] for config in configs)}", files)
