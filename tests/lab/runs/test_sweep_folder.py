from addition_lab.runs.sweep_folder import run_folders


def test_runs_are_listed_in_the_order_of_their_numbers(tmp_path):
    rates = ["0.001", "0.003", "0.01", "0.1", "0.15", "0.2", "2.0", "10.0"]
    names = [f"rate_{rate}-seed_{seed}" for rate in rates for seed in ("02", "2", "10")]
    for name in names:
        (tmp_path / f"{name}.log").touch()
    assert [path.name for path in run_folders(tmp_path)] == names
