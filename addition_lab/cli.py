"""The `addition` command line: its arguments, and its exit status."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from addition_dataset.files import WRITERS
from addition_dataset.splits import DATASETS

from . import commands
from .plugins import load_plugins
from .prompting import DEFAULT_TEMPLATE
from .recipe import DEFAULT_RECIPE, FINE_TUNING_RECIPE
from .settings import FIELDS, SPLIT_OPTIONS, read_lengths, require_known


def main(argv: Sequence[str] | None = None) -> int:
    status = 0
    try:
        options = _parse(sys.argv[1:] if argv is None else argv)
        load_plugins(options.pop("plugin", None))
        status = options.pop("run")(**options) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough, as in `addition predict ... | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError) as error:
        print(f"addition: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\naddition: interrupted", file=sys.stderr)
        return 130
    return status


def _parse(argv: Sequence[str]) -> dict:
    parser, by_name = _parsers()
    # Like HuggingFace's own scripts, take --output-dir for --output_dir.
    words = [_with_underscores(word) for word in argv]
    if not words or words[0] not in by_name:
        parser.parse_args(words)  # exits, with help or an error
    command = by_name[words[0]]
    options, extra = command.parse_known_intermixed_args(words[1:])
    if extra and extra[0].startswith("--"):
        flags = [flag for action in command._actions for flag in action.option_strings]
        require_known("option", extra[0].partition("=")[0], flags)
    if extra:
        raise ValueError(f"unexpected argument {extra[0]!r}; see `{command.prog} --help`")
    return vars(options)


def _with_underscores(word: str) -> str:
    if not word.startswith("--"):
        return word
    name, equals, value = word[2:].partition("=")
    return f"--{name.replace('-', '_')}{equals}{value}"


def _parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser(
        prog="addition", description="Does a language model learn addition, or memorise it?"
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, run: Callable[..., int | None], summary: str, example: str
    ) -> argparse.ArgumentParser:
        sub = subparsers.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=f"example: addition {name} {example}",
            allow_abbrev=False,
        )
        sub.set_defaults(run=run)
        if name != "recipes":
            sub.add_argument(
                "--plugin",
                action="append",
                metavar="FILE.py",
                help="run this first; see docs/plugins.md",
            )
        return sub

    summary = "train a model and score it; repeat the command to resume"
    sub = command("train", commands.train, summary, "--recipe original-number --seed 1")
    sub.usage = "%(prog)s [--recipe NAME|FILE] [--SETTING VALUE ...]"
    sub.add_argument(
        "--recipe",
        metavar="NAME|FILE",
        help=f"a name from `addition recipes`, or a YAML file (default: {DEFAULT_RECIPE}, "
        f"or {FINE_TUNING_RECIPE} with --pretrained)",
    )
    _add_trust(sub)
    _add_settings(sub)

    sub = command(
        "predict", commands.predict, "ask a model for sums", "runs/original-digit 27+34 7+84"
    )
    _add_any_model(sub)
    sub.add_argument(
        "problems", metavar="PROBLEM", nargs="*", default=[], help="from stdin if none are given"
    )

    summary = "score a model on a whole split, or on your file of problems"
    sub = command("evaluate", commands.evaluate, summary, "runs/original-digit --dataset two_digit")
    _add_any_model(sub)
    rows = sub.add_mutually_exclusive_group(required=True)
    rows.add_argument("--data", metavar="FILE", help="text, CSV, TSV, JSON, JSONL or Parquet")
    rows.add_argument("--dataset", metavar="NAME", help=", ".join(DATASETS))
    sub.add_argument(
        "--split", default="test", help="train, validation or test (default: %(default)s)"
    )
    _add_split_options(sub, without=FILE_OPTIONS)
    sub.add_argument("--json", dest="as_json", action="store_true", help="print one JSON object")

    summary = "prove a one-layer windowed model right at every length, or find a sum that it fails"
    sub = command("certify", commands.certify, summary, "runs/any-length")
    sub.description = f"{summary}. Exit status: 0 certified, 1 counterexample, 2 cannot be decided"
    sub.add_argument("model", metavar="MODEL", help="a run folder or a Hub id")
    sub.add_argument("--json", dest="as_json", action="store_true", help="print one JSON object")

    command("recipes", commands.recipes, "list the built-in recipes", "")

    summary = "build a dataset's splits and show their sizes, or export them"
    sub = command("data", commands.data, summary, "--limit 80 --output_dir sums")
    sub.add_argument(
        "--dataset",
        dest="datasets",
        nargs="+",
        metavar="NAME",
        help=f"any of {', '.join(DATASETS)} (default: two_digit)",
    )
    _add_split_options(sub)
    sub.add_argument("--output_dir", metavar="DIR", help="write the splits here")
    sub.add_argument(
        "--file_format",
        choices=["parquet", *WRITERS],
        help="parquet, the default, comes with a card",
    )

    summary = "publish a finished run, or datasets, on the HuggingFace Hub"
    sub = command("push", commands.push, summary, "runs/any-length --repo_id you/any-length")
    sub.add_argument(
        "folder",
        metavar="DIR",
        nargs="?",
        type=Path,
        help="a run, or the output of `addition data`",
    )
    sub.add_argument("--dataset", dest="datasets", nargs="+", metavar="NAME", help="instead of DIR")
    _add_split_options(sub)
    sub.add_argument("--repo_id", "--hub_model_id", required=True, metavar="ID", help="owner/name")
    sub.add_argument(
        "--private", "--hub_private_repo", action="store_true", help="to a private repository only"
    )
    return parser, subparsers.choices


class _Lengths(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, flag: Any = None) -> None:
        setattr(namespace, self.dest, read_lengths(" ".join(values)))


LENGTHS: dict[str, Any] = {"nargs": "+", "action": _Lengths}
FILE_OPTIONS = ("data", "test_data")
SWITCH: dict[str, Any] = {"nargs": "?", "const": "true"}


def true_or_false(text: str) -> bool:
    return TypeAdapter(bool).validate_python(text)


def _add_trust(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trust_remote_code", action="store_true", help="let a pretrained model run its own code"
    )


def _add_any_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a run or any language model: folder or Hub id"
    )
    _add_trust(parser)
    add = parser.add_argument_group("prompting", "For a model not trained here.").add_argument
    add("--template", metavar="TEXT", help=f"the question (default: {DEFAULT_TEMPLATE!r})")
    add("--shots", type=int, metavar="N", help="solved examples before it (default: 0)")
    add(
        "--chat",
        type=true_or_false,
        metavar="true|false",
        help="use the chat template, if any",
        **SWITCH,
    )
    add("--max_new_tokens", type=int, metavar="N", help="how much the model may write")


def _add_split_options(parser: argparse.ArgumentParser, without: Sequence[str] = ()) -> None:
    kinds: dict[str, dict[str, Any]] = {
        "test_digits": LENGTHS | {"metavar": "N"},
        "hold_out_swapped": SWITCH | {"type": true_or_false, "metavar": "true|false"},
        **{name: {"metavar": "FILE"} for name in FILE_OPTIONS},
    }
    for name in SPLIT_OPTIONS:
        if name not in without:
            kind = kinds.get(name, {"type": int, "metavar": "N"})
            parser.add_argument(f"--{name}", help=FIELDS[name].description, **kind)


def _add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "settings", "A flag overrides the recipe, which overrides the default in brackets."
    )
    for name, field in FIELDS.items():
        is_switch = field.annotation in (bool, bool | None)
        kind = SWITCH if is_switch else LENGTHS if name == "test_digits" else {}
        group.add_argument(
            f"--{name}",
            default=argparse.SUPPRESS,
            metavar="true|false" if is_switch else "X",
            help=field.description + ("" if field.default in (None, "") else f" [{field.default}]"),
            **kind,
        )
