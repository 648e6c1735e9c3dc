"""The runner of `make gpu-check`, with stand-ins for its steps."""

from benchmarks import gpu_check


def test_a_failed_step_shows_in_the_table_and_stops_no_other(tmp_path, monkeypatch, capsys):
    (tmp_path / "bssr").mkdir()
    metrics = '{"best_validation_accuracy": 0.5, "training_duration": "0:01:00"}'
    (tmp_path / "bssr/metrics.json").write_text(metrics)
    steps = {"doctor": ["no_such_module"], "benchmark": ["this"], "train bssr": ["this"]}
    monkeypatch.setattr(gpu_check, "OUT", tmp_path)
    monkeypatch.setattr(gpu_check, "commands", lambda: steps)
    assert gpu_check.main() == 1
    printed = capsys.readouterr().out
    assert "| doctor | FAILED (1) |" in printed and "No module named" in printed
    assert "| train bssr | passed: 50.0% in 0:01:00 |" in printed
