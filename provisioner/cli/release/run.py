"""release: show what would go, ask, and remove it."""

from provisioner.cli.confirming import is_confirmed, needs_terminal
from provisioner.cli.nodes.scheduling import schedulers_of
from provisioner.cli.options import Options
from provisioner.cli.problems import print_json, refuse
from provisioner.cli.release import output
from provisioner.cli.session import ERR, OUT, connected, refuse_if_all_lack_secrets, tell
from provisioner.inventory.errors import Problem
from provisioner.inventory.names import compress
from provisioner.report.progress import Progress
from provisioner.rollout.release.releasing import Releaser, exit_code

_NO_TERMINAL = "release asks before it acts, and has no terminal: pass --yes"


def release(options: Options, purge: bool, yes: bool) -> int:
    if options.limit is None:
        cause = "release must be told which nodes to give back. For every node, pass `--limit all`"
        refuse(options, Problem(0, "--limit", cause))
    with connected(options, lambda: needs_terminal(options, yes, _NO_TERMINAL)) as session:
        releaser = Releaser(session.engine, session.identity, schedulers_of(session), purge)
        with Progress(ERR, "Probing"):
            releases = releaser.survey([status.node for status in session.statuses])
        refuse_if_all_lack_secrets(options, [each.error for each in releases])
        due = [each for each in releases if each.state == "due"]
        for line in output.plan_lines(due):
            (ERR if options.as_json else OUT).out(line)
        names = compress(each.node.name for each in due)
        if yes or not due or is_confirmed(f"Release {names}?"):
            with Progress(ERR, "Releasing"):
                releaser.release(releases)
        else:
            for each in due:
                each.obstacle = "the release was not confirmed"
    if options.as_json:
        print_json(output.document(releases, purge, session.out_of_service))
    else:
        OUT.out("\n".join(output.result_lines(releases, purge, session.out_of_service)))
    if warning := output.warning(releases, purge):
        tell(warning)
    return exit_code(releases)
