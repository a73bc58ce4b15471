"""What every caller does before a call, whether it is a plan, a model or a person."""

from covey_protocol.errors import Code, Failure
from covey_protocol.facts import Decision, Question, Task
from covey_protocol.policy import Request, Ruling, judge


def ruling_on(task: Task) -> Ruling:
    route, workspace = task.route, task.scope.workspace
    request = Request(
        task.capability,
        task.args,
        route.effect,
        route.staged,
        route.delegates,
        workspace.root if workspace else "",
        online=bool(route.network_argument and task.args.get(route.network_argument)),
    )
    return judge(task.scope.policy, request)


def question_about(task: Task, reason: str) -> Question:
    return Question(
        key=task.key, reason=reason, capability=task.capability, args=task.args, tree=task.tree
    )


def denial(question: Question, decision: Decision) -> Failure:
    reason = f": {decision.reason}" if decision.reason else ""
    return Failure(Code.DENIED, f"{question.capability} was not approved{reason}")
