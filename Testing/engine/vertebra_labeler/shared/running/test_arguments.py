import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from vertebra_labeler.shared.running import arguments


def parsed(add_options, *words):
    parser = arguments.new_parser("program", "Does nothing.")
    add_options(parser)
    return vars(parser.parse_args(words))


def test_a_seed_of_zero_counts_as_given():
    options = parsed(arguments.add_recipe_options, "--seed", "0")
    assert arguments.take_given(options, "steps", "seed") == {"seed": 0}
    assert options == {"width": None}


@pytest.mark.parametrize("text", ["-1", "1.5", str(2**32)])
def test_a_seed_out_of_range_is_refused(text, capsys):
    with pytest.raises(SystemExit):
        parsed(arguments.add_recipe_options, f"--seed={text}")
    assert "from 0 to 4294967295" in capsys.readouterr().err


def test_a_model_is_found_from_any_folder():
    assert parsed(arguments.add_model_option, "--model", "mine") == {"model": Path.cwd() / "mine"}


@pytest.mark.parametrize(
    ("output", "expected"),
    [("results", True), ("results_v1.2/", True), (".", True), ("out.mrk.json", False)],
)
def test_a_folder_as_the_output_makes_a_cohort(output, expected):
    assert arguments.is_cohort(output) is expected


def test_a_report_is_printed_and_written(tmp_path, capsys):
    arguments.show_report("Dice 0.9", {"dice": 0.9}, tmp_path / "report.json")
    assert capsys.readouterr().out == "Dice 0.9\n"
    assert json.loads((tmp_path / "report.json").read_text()) == {"dice": 0.9}


def test_any_path_prints_to_a_console_with_a_narrow_encoding():
    script = """
import sys
from vertebra_labeler.shared.running.arguments import new_parser, run_command
from vertebra_labeler.shared.running.terminal import native_messages_hidden

def command():
    print("é 患者")
    with native_messages_hidden():
        print("é 患者", file=sys.stderr)

parser = new_parser("program", "Prints.")
parser.set_defaults(command=command)
sys.exit(run_command(parser, []))
"""
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert done.stdout.strip() == done.stderr.strip() == b"\xe9 \\u60a3\\u8005"
