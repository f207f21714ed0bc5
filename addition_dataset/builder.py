"""The loading script: a `datasets` builder that turns a split rule into tables."""

import hashlib
import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa
from datasets.builder import Key

from .export import write_config
from .splits import config_name as export_name
from .splits import split_rule
from .tables import SCHEMA, tables

FEATURES = datasets.Features.from_arrow_schema(SCHEMA)


class AdditionBuilder(datasets.ArrowBasedBuilder):
    """`AdditionBuilder(config_name="two_digit", limit=80)`; `addition_dataset.load` wraps it."""

    def __init__(self, config_name: str = "two_digit", **options: Any) -> None:
        self.rule = split_rule(config_name, **options)
        self.rule.check()
        # The default cache key ignores code, so an edited generator would return its old rows.
        digest = hashlib.sha256(f"{self.rule!r}{self.rule.content_hash()}".encode())
        own_source = inspect.getfile(type(self.rule))  # perhaps a plugin
        for source in [*sorted(Path(__file__).parent.glob("*.py")), Path(own_source)]:
            digest.update(source.read_bytes())
        super().__init__(
            dataset_name="addition_dataset_builder",
            config_name=config_name,
            config_id=f"{config_name}-{digest.hexdigest()[:16]}",
            # `datasets` ignores config_id unless some part of the config is set.
            description=str(self.rule),
        )

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(description=str(self.rule), features=FEATURES, license="mit")

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [
            datasets.SplitGenerator(name=split, gen_kwargs={"split": split})
            for split in self.rule.splits
        ]

    def _generate_tables(self, split: str) -> Iterator[tuple[Key, pa.Table]]:
        for index, table in enumerate(tables(self.rule.problems(split))):
            yield Key(0, index), table

    def write(self, folder: str | Path) -> str:
        """Write Parquet files and a card into `folder`, which becomes a `load_dataset` target.

        `datasets` runs no loading scripts, so this is how it gets at the rows. Returns the
        config's name there, which is a new one if options changed the named rule.
        """
        name = export_name(self.config.name, self.rule)
        write_config(Path(folder), name, self.rule)
        return name
