"""What differs between devices. `make test-gpu` runs these on a GPU, and `make test` on the CPU."""

import json
import os
import shutil

import pytest
import torch
from support import ROOT, TINY, launch, same_weights

import addition_lab
from addition_lab.solvers.adder import Adder

pytestmark = pytest.mark.slow

ON_GPU = bool(os.environ.get("ADDITION_TEST_GPU"))
FIXTURES = ROOT / "tests/fixtures"
LEARNS = {
    **{"limit": 10, "train_bound": 3, "max_steps": 150, "learning_rate": 1e-2, "warmup_steps": 10},
    **{"disable_tqdm": True, "use_cpu": not ON_GPU},
}
SMALL = {"n_layer": 1, "n_embd": 32, "n_head": 2, "initializer_range": 0.1}
FEW_DECOYS = {"decoys": 4, "unshifted": 0.8, "n_positions": 6}
MODELS = {
    "stock": SMALL,
    "aided": SMALL | {"format": "padded-reversed", "positions": "window", "roles": True},
    "decoys": SMALL | {"format": "padded-reversed", "positions": "coupled"} | FEW_DECOYS,
    "soap": SMALL | {"optim": "soap"},
    "llama": SMALL | {"architecture": "llama"},
    "t5": SMALL | {"architecture": "t5"},
    "fine-tuned": {"pretrained": FIXTURES / "stock"},
}
PRECISIONS = {"no": {"bf16": False}, "bf16": {"bf16": True}, "fp16": {"fp16": True}}


@pytest.fixture(autouse=True)
def require_a_gpu():
    if ON_GPU and not torch.accelerator.is_available():
        pytest.exit("there is no GPU", returncode=1)


def environment_of(folder):
    recorded = json.loads((folder / "environment.json").read_text())
    assert (recorded["device"] != "cpu") == ON_GPU
    return recorded


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.usefixtures("brief_records")
def test_each_kind_of_model_learns_in_each_precision(model, precision, tmp_path):
    settings = LEARNS | MODELS[model] | PRECISIONS[precision] | {"output_dir": tmp_path}
    if precision == "fp16" and not ON_GPU:
        with pytest.raises(ValueError, match="fp16 needs a GPU"):
            addition_lab.train(**settings)
        return
    if (
        precision == "bf16"
        and torch.cuda.is_available()
        and not torch.cuda.is_bf16_supported(False)
    ):
        pytest.skip("this GPU has no bf16")
    assert addition_lab.train(**settings).results["train_exact_match"] == 1
    assert environment_of(tmp_path)["mixed_precision"] == precision
    for use_cpu in (False, True):
        assert addition_lab.predict(tmp_path, "2+3", use_cpu=use_cpu) == ["5"]


def test_the_certificate_holds_whatever_speed_the_process_has_chosen(tmp_path):
    folder = shutil.copytree(FIXTURES / "any-length", tmp_path / "run")
    stored, seen = json.loads((folder / "certificate.json").read_text())["margin"], set()

    def note(module, inputs, output):
        if isinstance(module, torch.nn.Linear):
            products = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul
            seen.add((output.dtype, *(product.fp32_precision for product in products)))

    torch.set_float32_matmul_precision("medium")
    device = Adder.load(folder).model.device
    try:
        with torch.nn.modules.module.register_module_forward_hook(note):
            with torch.autocast(device.type, torch.bfloat16):
                margin = addition_lab.certify(folder)["margin"]
                answers = addition_lab.predict(folder, f"{'9' * 500}+1")
            assert torch.backends.cuda.matmul.fp32_precision == "tf32"
    finally:
        torch.set_float32_matmul_precision("highest")
    assert (device.type != "cpu", seen) == (ON_GPU, {(torch.float32, "ieee", "ieee")})
    assert (margin, answers) == (pytest.approx(stored, abs=1e-3), ["1" + "0" * 500])


@pytest.mark.usefixtures("no_figures")
def test_a_sweep_and_its_report(tmp_path):
    options = LEARNS | SMALL | {"jobs": None if ON_GPU else 1, "output_dir": tmp_path}
    standings = addition_lab.sweep("original-digit", [0, 1], **options)
    assert standings.groups[0].values("train_exact_match") == [1, 1]
    assert [environment_of(run.output_dir)["processes"] for run in standings.groups[0].runs] == [
        1,
        1,
    ]
    assert "original-digit/attention-1" in addition_lab.report(tmp_path).figures


def test_two_processes_share_a_batch_that_is_too_large_for_each_and_leave_weights_unused(tmp_path):
    if ON_GPU and torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    # BART's decoder has cross-attention that it never uses here. The split has 61 rows.
    settings = TINY | {"architecture": "bart", "use_cpu": not ON_GPU, "max_steps": 5}
    settings |= {"per_device_train_batch_size": 40, "dataloader_drop_last": True}
    outcomes = launch(tmp_path, tmp_path / "run", ranks=2, settings=settings)
    assert [status for status, _, _ in outcomes] == [0, 0], outcomes
    assert "the processes share one: 20 rows each" in outcomes[0][2]
    assert environment_of(tmp_path / "run")["rows_per_batch_and_process"] == 20
    assert same_weights(tmp_path / "0", tmp_path / "1")
