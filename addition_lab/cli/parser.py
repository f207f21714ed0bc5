"""The commands, with their arguments and their examples."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from addition_dataset.splits import DATASETS
from addition_dataset.validation import InputError
from addition_dataset.writing.plain import WRITERS

from ..config.grid import SET_BY_SWEEP
from ..config.names import require_known
from ..config.settings import FILE_OPTIONS
from ..solvers.address import KEY_VARIABLE
from ..solvers.inference_settings import refuse_fixed_setting
from ..workflows.diagnose import MAX_DIGITS, MAX_REQUESTS
from . import options
from .help import CommandParser, introduction

# The settings that plain `--help` explains.
PROBLEM_SETTINGS = ("dataset", "data", "operation", "format", "tokenizer")
SPLIT_SETTINGS = ("limit", "train_bound", "digits", "train_digits", "test_digits")
MODEL_SETTINGS = ("n_layer", "n_embd")
TRAINING_SETTINGS = (*MODEL_SETTINGS, "max_steps", "learning_rate")
BATCH_INPUT = "with --replies, the input file of an OpenAI batch"
SAVES_REPLIES = "save every reply here; repeat the command to resume, or to grade them again"


def plugins_named(words: Sequence[str]) -> list[str]:
    has_flag = any(word.startswith("--plugin") for word in words)
    if not has_flag or words[0] == "recipes" or words[0] not in _parsers()[1]:
        return []
    return _peek(words, "--plugin", action="append", default=[], metavar="FILE.py")


def parse(words: Sequence[str]) -> dict[str, Any]:
    """Return the options of the command that the first word names."""
    main_parser, parsers = _parsers()
    words = [_with_underscores(word) for word in words]
    if not words or words[0] not in parsers:
        main_parser.parse_args(words)  # exits, with help or an error
    parser = parsers[words[0]]
    if asks_a_model := words[0] in ("predict", "play", "evaluate", "diagnose"):
        options.add_inference_settings(parser)
    if parser.indexed_groups and (topic := _peek(words, "-h", "--help", nargs="?")):
        print(parser.help_on(topic), end="")
        parser.exit()
    parsed, extra = parser.parse_known_intermixed_args(words[1:])
    if not extra:
        return vars(parsed)
    flag, help_command = extra[0].partition("=")[0], f"`{parser.prog} --help`"
    if flag in ("--api_key", "--key"):
        raise InputError(f"a key in a command would get logged; set {KEY_VARIABLE}")
    if flag.startswith("--"):
        if asks_a_model:
            refuse_fixed_setting(flag[2:])
        known = dict.fromkeys(re.findall(r"--[a-z]\w*", parser.format_help()))
        require_known("option", flag, known, listed_in=help_command)
    if "://" in extra[0]:  # The address is not quoted, since it may hold a key.
        raise InputError("unexpected address; a server is named with --base_url")
    raise InputError(f"unexpected argument {extra[0]!r}; see {help_command}")


def _peek(words: Sequence[str], *flags: str, **flag_options: Any) -> Any:
    """Return the value of one flag, before the other arguments are parsed."""
    parser = CommandParser(prog=f"addition {words[0]}", add_help=False)
    parser.add_argument(*flags, dest="value", **flag_options)
    return parser.parse_known_args(words[1:])[0].value


def _with_underscores(word: str) -> str:
    """Turn --output-dir into --output_dir. HuggingFace's scripts also accept both."""
    if not word.startswith("--"):
        return word
    name, equals, value = word[2:].partition("=")
    return f"--{name.replace('-', '_')}{equals}{value}"


def _parsers() -> tuple[argparse.ArgumentParser, dict[str, CommandParser]]:
    """Return the parser of `addition` itself, and the parser of each command."""
    main_parser = CommandParser(
        prog="addition",
        description=introduction(
            "Does a language model learn addition, or memorise it?",
            ["train", "predict runs/original-digit 27+34", "report runs/original-digit"],
        ),
        epilog="`addition COMMAND --help` shows the examples and options of a command.",
    )
    subparsers = main_parser.add_subparsers(title="commands", required=True, metavar="COMMAND")

    def command(usage: str, summary: str, *examples: str) -> CommandParser:
        name = usage.split()[0]
        sub = subparsers.add_parser(
            name,
            help=summary.partition(". ")[0].removesuffix("."),
            usage=f"addition {usage}",
            description=introduction(summary, examples),
        )
        if name != "recipes":
            description = "run this Python file first; see docs/plugins.md"
            sub.add("--plugin FILE.py", description, action="append")
        return sub

    sub = command(
        "train [--recipe NAME|FILE] [--SETTING VALUE ...]",
        "Train a model and score it. Repeat the command to resume.",
        "train    # the default recipe, which takes about a minute",
        "train --recipe any-length --seed 1",
        "train --data sums.csv --format reversed --output_dir runs/mine",
        "train --pretrained HuggingFaceTB/SmolLM2-135M",
        "train --from_diagnosis smol --lora_rank 16",
    )
    sub.add(*options.RECIPE)
    options.add_settings(sub, ["output_dir", "seed", *PROBLEM_SETTINGS, *TRAINING_SETTINGS])

    sub = command(
        "predict MODEL [PROBLEM ...] [options]",
        "Print a model's answers to some problems.",
        "predict runs/original-digit 27+34 7+84",
        "predict HuggingFaceTB/SmolLM2-135M-Instruct 27+34 --raw",
    )
    options.add_any_model(sub)
    description = "read from stdin if not given; at a terminal, each line is answered at once"
    sub.add_argument("problems", metavar="PROBLEM", nargs="*", default=[], help=description)
    sub.add("--raw", "also show the model's whole output")
    options.add_reading_options(sub)

    sub = command(
        "play MODEL [MODEL ...] [--port N] [options]",
        "Type problems into a web page, and watch models answer them. The page is served to this "
        "machine only.",
        "play runs/original-digit runs/place-value",
        "play runs/grok --port 8000    # with a slider over its steps",
    )
    options.add_any_model(sub)
    description = "more models, to stand beside the first"
    sub.add_argument("others", metavar="MODEL", nargs="*", default=[], help=description)
    sub.add("--port N", "the port on 127.0.0.1 (default: the first free one from 7860)")
    options.add_reading_options(sub)

    sub = command(
        "evaluate MODEL (--dataset NAME | --data FILE) [options]\n"
        "       addition evaluate --replies FILE [options]",
        "Score a model on a dataset or a file, or grade logged replies.",
        "evaluate runs/original-digit --dataset two_digit",
        "evaluate HuggingFaceTB/SmolLM2-135M --data sums.csv --shots 4",
        "evaluate --replies replies.jsonl --group_by model",
        "evaluate --replies log.json --reply_column choices.text",
        "evaluate --replies batch_output.jsonl --data batch_input.jsonl",
    )
    options.add_any_model(sub, or_replies=True)
    add = sub.add_mutually_exclusive_group().add_argument
    description = f"your problems: text, CSV, TSV, JSON, JSONL or Parquet; {BATCH_INPUT}"
    add("--data", metavar="FILE", help=description)
    add("--dataset", metavar="NAME", help=", ".join(DATASETS))
    sub.add("--split NAME", "train, validation or test (default: test)", default="test")
    sub.add("--group_by COLUMN", "also give a score for each value of this column")
    sub.add("--temperature T", "sample at this temperature (default: 0, greedy)", type=float)
    sub.add("--repeats N", "samples of each problem, for pass@k and a majority vote (default: 1)")
    sub.add("--seed N", "seed for the sampling (default: 0)")
    sub.add("--output_dir DIR", SAVES_REPLIES)
    options.add_json(sub)
    sub.add_indexed([options.dataset_options(without=FILE_OPTIONS)])

    sub = command(
        "diagnose (MODEL | --replies FILE) --output_dir DIR [options]",
        "Find which problems a model gets wrong, and why.",
        "diagnose HuggingFaceTB/SmolLM2-135M-Instruct --output_dir smol",
        "diagnose --replies replies.jsonl --output_dir evaluations/logged",
    )
    options.add_any_model(sub, or_replies=True)
    sub.add("--data FILE", BATCH_INPUT)
    sub.add("--output_dir DIR", SAVES_REPLIES, required=True)
    sub.add("--max_requests N", f"the most problems to ask (default: {MAX_REQUESTS:,})")
    sub.add("--max_digits N", f"the longest operands to try (default: {MAX_DIGITS})")
    sub.add("--seed N", "seed for the choice of problems (default: 0)")
    description = "with --replies, the column that names the model or prompt (default: detected)"
    sub.add("--group_by COLUMN", description)
    options.add_json(sub)
    options.add_reading_options(sub, "b_digits", "negative_answers")

    sub = command(
        "compare BEFORE AFTER [--max_drop POINTS] [--json]",
        "Test whether a change made a model worse. The two folders are compared on the problems "
        "that both were asked. The exit status is 1 if the whole 95% interval of the gap shows a "
        "drop of more than --max_drop.",
        "compare runs/original-digit runs/place-value",
        "compare evaluations/q8 evaluations/q4 --max_drop 2 --json",
    )
    description = "the folder of an evaluation, a diagnosis or a run"
    sub.add_argument("before", metavar="BEFORE", help=description)
    sub.add_argument("after", metavar="AFTER", help="another such folder, made after the change")
    description = "the drop in exact match to tolerate, in percentage points (default: 0)"
    sub.add("--max_drop POINTS", description, type=float, default=0)
    options.add_json(sub)

    sub = command(
        "certify MODEL [options]",
        "Prove a model right at every length, or find a counterexample. The model must have one "
        "layer and a window. The exit status is 0 if it is certified, 1 for a counterexample, and "
        "2 if the question cannot be decided.",
        "certify runs/any-length",
    )
    sub.add_argument("model", metavar="MODEL", help="a run folder or a Hub id")
    sub.add(*options.USE_CPU)
    options.add_json(sub)

    sub = command(
        "audit [--recipe NAME|FILE] [--SETTING VALUE ...]",
        "List what the test split needs and the training split lacks. Nothing is trained.",
        "audit --dataset two_digit --tokenizer number",
        "audit --recipe any-length --json",
    )
    sub.add(*options.RECIPE)
    options.add_json(sub)
    options.add_settings(sub, [*PROBLEM_SETTINGS, *SPLIT_SETTINGS])

    sub = command(
        "sweep --recipes NAME|FILE ... --output_dir DIR [options]",
        "Train every combination of recipes, seeds and settings. Repeat the command to resume.",
        "sweep --recipes coupled abacus --seeds 0 1 2 --output_dir runs/seeds",
        "sweep --recipes fast-3 --grid n_layer=1,2,4 --output_dir runs/depth",
    )
    description = "names from `addition recipes`, or YAML files"
    sub.add("--recipes NAME|FILE", description, nargs="+", required=True)
    sub.add("--output_dir DIR", "each run gets a folder in here", required=True)
    sub.add("--seeds N", "seeds to run (default: 0)", nargs="+", default=[0])
    description = "settings to vary, each with its values"
    sub.add("--grid SETTING=A,B", description, nargs="+", action="extend", default=[])
    sub.add("--jobs N", "runs at a time (default: by the cores and GPUs)")
    sub.add("--shard I/N", "train only every Nth run, from run I (the first is 0)")
    options.add_settings(sub, [*PROBLEM_SETTINGS, "max_steps"], without=SET_BY_SWEEP)

    sub = command(
        "report DIR [DIR ...] [options]",
        "Write report.html for a run, a sweep or an evaluation. Several folders are compared.",
        "report runs/original-digit",
        "report runs/original-digit runs/place-value",
    )
    description = "a run, a sweep or an evaluation"
    sub.add_argument("folders", metavar="DIR", type=Path, nargs="+", help=description)
    sub.add("--x SETTING", "the x axis: a setting, or parameters (default: each varied setting)")
    description = "measure how one run's model adds (default: unless that is slow)"
    sub.add_argument("--inside", help=description, **options.SWITCH)
    description = "where to write (default: DIR, or a new folder A-vs-B for a comparison)"
    sub.add("--output_dir DIR", description, type=Path)
    sub.add(*options.USE_CPU)
    sub.add(*options.TRUST)

    command("recipes", "List the built-in recipes, with rough training times.", "recipes")

    sub = command(
        "data [--dataset NAME ...] [--output_dir DIR] [options]",
        "Show the sizes of a dataset's splits, or export them.",
        "data --dataset lengths --train_digits 5",
        "data --limit 80 --output_dir sums --file_format csv",
        "data --from_diagnosis smol --output_dir rows    # for fine-tuning",
    )
    description = f"any of {', '.join(DATASETS)} (default: two_digit)"
    sub.add("--dataset NAME", description, dest="datasets", nargs="+")
    sub.add("--output_dir DIR", "write the splits here")
    description = "parquet, the default, gets a dataset card; lm_eval is for lm-evaluation-harness"
    sub.add_argument("--file_format", choices=["parquet", *WRITERS], help=description)
    sub.add_explained(options.dataset_options())
    sub.add_indexed([options.prompt_options()])

    sub = command(
        "push (DIR | --dataset NAME ...) --repo_id ID [options]\n"
        "       addition push RUN --space OWNER/NAME [options]",
        "Publish a finished run, its playground, or datasets, on the HuggingFace Hub.",
        "push runs/any-length --repo_id you/any-length",
        "push runs/any-length --space you/any-length",
        "push --dataset two_digit lengths --repo_id you/sums --private",
    )
    description = "a run folder, or the output of `addition data`"
    sub.add_argument("folder", metavar="DIR", nargs="?", type=Path, help=description)
    sub.add("--dataset NAME", "datasets, instead of DIR", dest="datasets", nargs="+")
    add = sub.add_mutually_exclusive_group(required=True).add_argument
    add("--repo_id", "--hub_model_id", metavar="ID", help="owner/name on the Hub")
    description = "publish the run's playground as this Space, with any plugin that its model needs"
    add("--space", metavar="OWNER/NAME", help=description)
    description = "create a private repository, and refuse a public one"
    sub.add_argument("--private", "--hub_private_repo", action="store_true", help=description)
    sub.add(*options.USE_CPU)
    sub.add_indexed([options.dataset_options()])
    return main_parser, subparsers.choices
