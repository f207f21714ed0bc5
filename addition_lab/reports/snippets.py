"""Write the Python code in a model card, which turns an ordinary problem into its answer."""

import json

from addition_dataset.problems import problem_in
from addition_models import AdditionForCausalLM
from addition_models.nanda import NandaForCausalLM
from addition_tokenizers import Scratchpad

from ..config.extensions import ADDED
from ..config.settings import PRETRAINED
from ..solvers.adder import Adder
from ..solvers.modules import architecture_of, own_architectures
from ..solvers.prompted_run import PromptedRun
from .summary import Run


def needs_plugin(adder: Adder) -> bool:
    """Return whether using the model needs a plugin. A dataset or loss matters only in training."""
    config = adder.model.config
    rows = [("format", config.addition_format), ("tokenizer", config.addition_tokenizer)]
    rows += [("positions", getattr(config, "positions", None))]
    rows += [("operation", adder.arithmetic.operation)]
    is_own = architecture_of(config) in own_architectures()
    return (is_own and not hasattr(config, "auto_map")) or any(row in ADDED for row in rows)


def snippet(run: Run, adder: Adder, model_id: str) -> str:
    """Return the code that turns an ordinary problem into an ordinary answer with this model."""
    if needs_plugin(adder):
        arguments = f'"{model_id}", {json.dumps(run.suggestion())}, plugin="plugin.py"'
        return f"import addition_lab\n\nprint(addition_lab.predict({arguments}))"
    if isinstance(adder, PromptedRun) or run.settings.lora_rank:
        return _with_generate(run, adder, model_id)
    imports, setup, write = _model_code(adder, model_id)
    if model_id == ".":
        setup[-1] += "  # in this folder"
    if adder.model.config.addition_tokenizer == PRETRAINED:
        write[-1] += ".strip()"
    example = run.examples["predictions"][0]
    problem = problem_in(example)
    # A small vocabulary may lack the numbers of the usual example.
    operands = ("1", "2") if example["output"] is None else problem.operands
    lines = [
        f"from transformers import {imports}\n",
        *setup,
        f"\n\ndef solve(*operands: str, operator: str = {json.dumps(problem.operator)}) -> str:",
        *(f"    {line}" for line in _body(adder, write)),
        f"\n\nprint(solve({', '.join(map(json.dumps, operands))}))",
    ]
    return "\n".join(lines)


def _with_generate(run: Run, adder: Adder, model_id: str) -> str:
    """Return code that asks one problem of an adapter, or of a run that was trained in a prompt."""
    problem, config = problem_in(run.examples["predictions"][0]), adder.model.config
    ids, special = adder.prompt_ids(problem), True
    if isinstance(adder, PromptedRun):
        prompt, special = adder.solver.prompt(problem), not adder.solver.chat
    else:
        prompt = adder.format.prompt_for(problem)
    kind = "ModelForSeq2SeqLM" if config.is_encoder_decoder else "ModelForCausalLM"
    package, loader = (
        ("peft", f"AutoPeft{kind}") if run.settings.lora_rank else ("transformers", f"Auto{kind}")
    )
    start = "" if config.is_encoder_decoder else ', inputs["input_ids"].shape[1] :'
    return f"""\
from {package} import {loader}
from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("{model_id}")
model = {loader}.from_pretrained("{model_id}", dtype="float32")
prompt = {prompt!r}
inputs = tokenizer(prompt, add_special_tokens={special}, return_tensors="pt")
greedy = {{"do_sample": False, "repetition_penalty": 1.0}}
ids = model.generate(**inputs, **greedy, max_new_tokens={adder.budget(problem, ids)})
print(tokenizer.decode(ids[0{start}], skip_special_tokens=True).strip())"""


def _model_code(adder: Adder, model_id: str) -> tuple[str, list[str], list[str]]:
    """Return the imports, the lines that load the model, and the lines that make it write."""
    config = adder.model.config
    is_pretrained = config.addition_tokenizer == PRETRAINED
    kind = "AutoTokenizer" if is_pretrained else "PreTrainedTokenizerFast"
    load_tokenizer = f'tokenizer = {kind}.from_pretrained("{model_id}")'
    if config.is_encoder_decoder:  # no pipeline takes one
        load_model = f'model = AutoModelForSeq2SeqLM.from_pretrained("{model_id}")'
        write = [
            'ids = model.generate(**tokenizer(prompt, return_tensors="pt"))[0]',
            "written = tokenizer.decode(ids, skip_special_tokens=True)",
        ]
        return f"AutoModelForSeq2SeqLM, {kind}", [load_tokenizer, load_model], write
    imports, setup = "GenerationConfig, pipeline", []
    arguments = f'"text-generation", model="{model_id}"'
    if isinstance(adder.model, AdditionForCausalLM | NandaForCausalLM):
        arguments += ", trust_remote_code=True"
    # For some architectures, such as qwen2, AutoTokenizer insists on that family's own class.
    elif config.model_type != "gpt2" and not is_pretrained:
        imports, setup = f"{imports}, {kind}", [load_tokenizer]
        arguments += ", tokenizer=tokenizer"
    # In transformers 5.15, the pipeline's own defaults would win: it would sample 256 tokens.
    setup.append(f'greedy = GenerationConfig.from_pretrained("{model_id}")')
    write = [
        "[output] = generate(prompt, generation_config=greedy, return_full_text=False)",
        'written = output["generated_text"]',
    ]
    return imports, [*setup, f"generate = pipeline({arguments})"], write


def _body(adder: Adder, write: list[str]) -> list[str]:
    format_, lines = adder.format, []
    if format_.min_digits > 1:
        lines += [f"operands = [number.zfill({format_.min_digits}) for number in operands]"]
    if format_.padded and all(part.aligned for part in adder.arithmetic.parts):
        lines += ["operands = [number.zfill(max(map(len, operands))) for number in operands]"]
    if format_.operands_reversed:
        lines += ["operands = [number[::-1] for number in operands]"]
    start = f"{json.dumps(format_.start)} + " if format_.start else ""
    lines += [f'prompt = {start}operator.join(operands) + "="', *write]
    if isinstance(format_, Scratchpad):
        lines += ['written = written.rpartition("=")[2]']
    if format_.answer_reversed:
        lines += ["written = written[::-1]"]
    if not format_.padded:
        return [*lines, "return written"]
    if "-" not in adder.arithmetic.symbols:
        return [*lines, 'return written.lstrip("0") or "0"']
    lines += ['sign = "-" if written.startswith("-") else ""']
    return [*lines, 'return sign + (written.lstrip("-0") or "0")']
