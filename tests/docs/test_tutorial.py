"""The commands and programs of the manual, as they are written."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from lt_plugin.commands import generate
from tests.runs import lt_plugin, read_jsonl

DOCS = Path(__file__).parents[2] / "docs"


def follow(page, data):
    """The programs' variables, and what the commands print."""
    variables, printed = {}, ""
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    for language, code in blocks:
        if language == "python":
            exec(code, variables)
            continue
        code = code.replace("$(lt-plugin configs)", lt_plugin("configs").out.strip())
        for line in code.replace("\\\n", "").splitlines():
            parts = re.fullmatch(r'(?:echo "(.*)" \| )?lt-plugin (.*?)(?: > (\S+))?', line)
            stdin, arguments, file = parts.groups("")
            done = lt_plugin(*shlex.split(arguments), data=data, stdin=stdin.encode())
            assert done.status == 0, line
            if file:
                Path(file).write_text(done.out)
            else:
                printed += done.out
    return variables, printed


def test_the_tutorial(tmp_path, toy_data, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(toy_data / "glove", "data/glove")
    write = generate.write_reviews
    monkeypatch.setattr(generate, "write_reviews", lambda path, _, seed: write(path, 40, seed))
    variables, printed = follow("tutorial.md", "data")
    rows, scores = read_jsonl(Path("predictions.jsonl").read_text()), Path("scores.json")
    right = [row["label"] == row["input_label"] for row in rows]
    assert len(right) == 4 and json.loads(scores.read_text())["accuracy"] == sum(right) / 4
    assert "The  plot  goes  nowhere  ." in printed and "left" in printed.lower()
    assert variables["vectors"].shape == (2, 100)
    assert Path("reviews-model/model.safetensors").exists()


@pytest.mark.filterwarnings("ignore:Using a non-full backward hook")
def test_the_python_page(tmp_path, archive, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").symlink_to(archive.parent)
    variables, printed = follow("python.md", None)
    out = capsys.readouterr().out
    assert "(0, 4) A man sleeps.\n" in out and "(T Dogs)" in out
    assert "A  man  sleeps  ." in printed and len(variables["phrases"]) == 5
    assert variables["second"]["premise_tokens"] == ["Dogs", "bark", "."]
