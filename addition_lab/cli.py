"""The `addition` command. Results go to stdout; progress and errors go to stderr."""

import argparse
import io
import json
import os
import sys
from collections.abc import Callable, Sequence

from addition_dataset.reading import read_lines, read_problem
from addition_dataset.splits import DATASETS, split_rule

from .recipe import DEFAULT_RECIPE, descriptions
from .settings import FIELDS, require_known
from .training import train

MAX_STDIN_BYTES = 100_000_000


def main(argv: Sequence[str] | None = None) -> int:
    try:
        options = _parse(sys.argv[1:] if argv is None else argv)
        options.pop("run")(**options)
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
    return 0


def _train(**settings: str) -> None:
    run = train(**settings)
    if os.environ.get("RANK", "0") == "0":
        print(run)
    # torch is not imported if the run was already finished.
    if (
        "RANK" in os.environ
        and (torch := sys.modules.get("torch"))
        and torch.distributed.is_initialized()
    ):
        torch.distributed.destroy_process_group()


def _predict(model: str, problems: list[str]) -> None:
    parsed = [read_problem(text) for text in problems] or read_lines(_stdin_lines(), "stdin")
    if not parsed:
        raise ValueError("no problems were given; pass them as arguments or on stdin")

    from .scoring.api import predict

    for problem, answer in zip(parsed, predict(model, map(str, parsed)), strict=True):
        print(f"{problem}={answer or '?'}")


def _stdin_lines() -> io.StringIO:
    if sys.stdin.isatty():
        print("One problem per line, such as 27+34. End with Ctrl-D.", file=sys.stderr)
    data = sys.stdin.buffer.read(MAX_STDIN_BYTES + 1)
    if len(data) > MAX_STDIN_BYTES:
        raise ValueError(f"stdin is over the limit of {MAX_STDIN_BYTES:,} bytes")
    try:
        return io.StringIO(data.decode("utf-8-sig"), newline=None)
    except UnicodeDecodeError as error:
        raise ValueError(f"stdin must be UTF-8 text, and byte {error.start} is not") from None


def _evaluate(model: str, dataset: str, split: str, as_json: bool, **options: int | None) -> None:
    from .scoring.api import evaluate

    result = evaluate(model, dataset, split, **options)
    if as_json:
        print(json.dumps(result))
        return
    print(f"exact match {result['exact_match']:.2%} ({result['correct']:,}/{result['samples']:,})")
    if result["unrepresentable"]:
        print(f"{result['unrepresentable']:,} rows are beyond this model, and count as wrong")
    if result["seen_in_training"]:
        print(f"{result['seen_in_training']:,} rows were in this model's training split")


def _recipes() -> None:
    lines = descriptions()
    for name, description in lines.items():
        print(f"{name:{max(map(len, lines))}}  {description}")


def _data(datasets: list[str], output_dir: str | None, **options: int | None) -> None:
    rules = {name: split_rule(name, **options) for name in datasets}

    from addition_dataset import load
    from addition_dataset.builder import AdditionBuilder

    for name, rule in rules.items():
        print(rule)
        for split, rows in load(name, **options).items():
            print(f"  {split}: {len(rows):,} rows, from {rows[0]['text']} to {rows[-1]['text']}")
        if output_dir:
            config = AdditionBuilder(name, **options).write(output_dir)
            print(f"  open with load_dataset({output_dir!r}, {config!r})")


def _parse(argv: Sequence[str]) -> dict:
    parser, commands = _parsers()
    # Like HuggingFace's own scripts, take --output-dir for --output_dir.
    options, extra = parser.parse_known_args([_with_underscores(word) for word in argv])
    command = commands[vars(options).pop("command")]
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
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, run: Callable[..., None], summary: str, example: str
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=f"example: addition {name} {example}",
            allow_abbrev=False,
        )
        sub.set_defaults(run=run)
        return sub

    summary = "train a model from scratch and score it; repeat the command to resume"
    sub = command("train", _train, summary, "--recipe original-number --seed 1")
    sub.usage = "%(prog)s [--recipe NAME|FILE] [--SETTING VALUE ...]"
    sub.add_argument(
        "--recipe",
        default=DEFAULT_RECIPE,
        metavar="NAME|FILE",
        help="a name from `addition recipes`, or a YAML file (default: %(default)s)",
    )
    _add_settings(sub)

    sub = command("predict", _predict, "ask a model for sums", "runs/original-digit 27+34 7+84")
    sub.add_argument("model", metavar="MODEL", help="a run folder")
    sub.add_argument(
        "problems", metavar="PROBLEM", nargs="*", default=[], help="from stdin if none are given"
    )

    summary = "score a model on a whole split"
    sub = command("evaluate", _evaluate, summary, "runs/original-digit --dataset two_digit")
    sub.add_argument("model", metavar="MODEL", help="a run folder")
    sub.add_argument("--dataset", required=True, metavar="NAME", help=" or ".join(DATASETS))
    sub.add_argument("--split", default="test", help="train or test (default: %(default)s)")
    _add_split_options(sub)
    sub.add_argument("--json", dest="as_json", action="store_true", help="print one JSON object")

    command("recipes", _recipes, "list the built-in recipes", "")

    summary = "build a dataset's splits and show their sizes, or export them"
    sub = command("data", _data, summary, "--limit 80 --output_dir sums")
    sub.add_argument(
        "--dataset",
        dest="datasets",
        nargs="+",
        default=["two_digit"],
        metavar="NAME",
        help=f"any of {', '.join(DATASETS)} (default: two_digit)",
    )
    _add_split_options(sub)
    sub.add_argument("--output_dir", metavar="DIR", help="write Parquet files and a card here")
    return parser, commands.choices


def _add_split_options(parser: argparse.ArgumentParser) -> None:
    for name in ("limit", "train_bound"):
        parser.add_argument(f"--{name}", type=int, metavar="N", help=FIELDS[name].description)


def _add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "settings", "A flag overrides the recipe, which overrides the default in brackets."
    )
    for name, field in FIELDS.items():
        is_switch = field.annotation in (bool, bool | None)
        group.add_argument(
            f"--{name}",
            default=argparse.SUPPRESS,
            nargs="?" if is_switch else None,
            const="true" if is_switch else None,
            metavar="true|false" if is_switch else "X",
            help=field.description + ("" if field.default is None else f" [{field.default}]"),
        )
