"""A site's commands, as the probe runs them."""

import time

import pytest

from provisioner.components.site import probe


def result_of(script, seconds=5):
    return probe.run_check(["sh", "-c", script], seconds)


def test_arguments_are_no_shell_text(tmp_path):
    text = f"$(touch {tmp_path}/x); `id` *"
    result = probe.run_check(["sh", "-c", 'echo "$1"; exit 3', "sh", text], 5)
    assert (result["rc"], result["output"], list(tmp_path.iterdir())) == (3, [text], [])


def test_the_output_of_a_check_that_passes_stays_on_the_node():
    assert result_of("echo private")["output"] == []


def test_only_the_last_lines_are_kept_and_without_secrets():
    output = result_of(r"seq 100000; printf 'token=abc\n\377\n' >&2; exit 1")["output"]
    assert output == ["99998", "99999", "100000", "token= <redacted>", "\ufffd"]


def test_a_child_that_keeps_the_pipe_open_is_not_awaited():
    started = time.monotonic()
    assert result_of("sleep 4 & echo why; exit 1")["output"] == ["why"]
    assert time.monotonic() - started < 3


@pytest.mark.parametrize(
    ("command", "trouble"),
    [(["yes"], "did not finish"), (["no-such-program"], "not found"), (["/"], "denied")],
)
def test_a_command_that_gives_no_answer_fails(command, trouble):
    result = probe.run_check(command, 0.2)
    assert result["rc"] != 0
    assert trouble in result["trouble"]


def test_checks_run_side_by_side(tmp_path):
    def waiting_for(other, own):
        script = f"touch {tmp_path}/{own}; until [ -e {tmp_path}/{other} ]; do sleep 0.01; done"
        return {"command": ["sh", "-c", script], "seconds": 5}

    results = probe.collect({"a": waiting_for("b", "a"), "b": waiting_for("a", "b")})["checks"]
    assert [result["rc"] for result in results.values()] == [0, 0]
