"""What the monitoring hears while the real loop takes a sick GPU up the ladder of repairs."""

from provisioner.report import prometheus, webhook


def test_the_webhook_and_the_metrics_follow_each_repair(healthy, monkeypatch, tmp_path):
    posted = []
    monkeypatch.setattr(webhook, "post", lambda url, message: posted.append(message))
    fleet = healthy(2)

    def after_apply(allow):
        """The lines that the webhook gets, and the GPUs' series."""
        statuses = list(fleet.apply(allow).values())
        posted.clear()
        webhook.notify("", "Fleet", statuses, tmp_path / "told")
        series = prometheus.text(statuses, 1).splitlines()
        lines = [line for message in posted for line in message.splitlines()[1:]]
        return lines, [line for line in series if line.startswith("provisioner_gpu_error")]

    fleet["gpu02"].health.strike(119, gpu=1)
    [line], [series] = after_apply("safe")
    assert line.startswith("DOWN gpu02: waiting (health.xid") and line.endswith("GPU 0000:27:00.0")
    assert 'node="gpu02",gpu="0000:27:00.0"' in series

    fleet["gpu02"].health.strike(119, gpu=1)
    assert after_apply("safe") == ([], [series])

    [line], remaining = after_apply("restart")
    assert line.startswith("gpu02: ok, after: reset GPU 0000:27:00.0")
    assert remaining == []
