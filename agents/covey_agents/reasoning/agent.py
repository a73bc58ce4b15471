"""The reasoning agent: the only process that talks to models."""

from typing import Any, Literal

from covey_agents.config.settings import Settings
from covey_agents.models.gateway import Gateway
from covey_agents.models.profile import MAIN, NO_MODEL
from covey_agents.reasoning import prompts
from covey_agents.reasoning.citations import citations_in, false_citations
from covey_agents.reasoning.completion import complete_once
from covey_agents.reasoning.loop import Loop
from covey_agents.reasoning.observations import as_text
from covey_agents.reasoning.step import Step
from covey_agents.reasoning.turns import Turns
from covey_agents.workspace.store import Store
from covey_agents.workspace.trees import Trees
from covey_bus.agent import Agent
from covey_bus.context import Context
from covey_protocol.answers import Answer
from covey_protocol.errors import Code, CoveyError

Role = Literal["reasoning", "planner", "summaries", "cheap", "strong"]
Difficulty = Literal["simple", "normal", "hard"]
ROLE_FOR = {"simple": "cheap", "normal": MAIN, "hard": "strong"}


def build(settings: Settings) -> Agent:
    agent, gateway, trees = Agent("reasoning"), Gateway(), Trees(Store.at(settings.home))
    agent.on_idle(gateway.close)
    agent.on_idle(trees.store.forget)

    @agent.capability(
        effect="write", lane="generate", staged=True, delegates=True, rebases=True, tool=False
    )
    async def reason(
        ctx: Context,
        task: str,
        context: str = "",
        read_only: bool = False,
        difficulty: Difficulty = "normal",
    ) -> Answer:
        """Has a model carry out a task with the other capabilities, and report on it."""
        if not task.strip():
            raise CoveyError(Code.INVALID_ARGUMENTS, "reason: the task is empty")
        if ctx.scope.model is None:
            raise CoveyError(Code.NO_MODEL, NO_MODEL)
        async with Turns(ctx, settings, gateway) as turns:
            step = Step(ctx, turns, trees)
            read_only = read_only or ctx.scope.policy.read_only
            model = await step.prepare(task, context, ROLE_FOR[difficulty], read_only)
            return await Loop(step, model).run()

    @agent.capability(effect="read", lane="generate", delegates=True, tool=False)
    async def complete(
        ctx: Context,
        prompt: str,
        system: str = "",
        role: Role = "reasoning",
        schema: dict[str, Any] | None = None,
    ) -> Any:
        """One reply from a model: text, or a value that matches the JSON Schema given."""
        async with Turns(ctx, settings, gateway) as turns:
            return await complete_once(turns, prompt, system, role, schema, quiet=True)

    @agent.capability(effect="read", lane="generate", delegates=True, tool=False)
    async def summarize(ctx: Context, question: str, results: dict[str, Any] | list[Any]) -> Answer:
        """Writes one answer from the results of several steps."""
        named = results.items() if isinstance(results, dict) else enumerate(results, 1)
        text = "\n\n".join(f"## {name}\n{as_text(result)}" for name, result in named)
        async with Turns(ctx, settings, gateway) as turns:
            try:
                prompt = f"# Goal\n{question}\n\n# Reports\n{text}"
                text = await complete_once(turns, prompt, prompts.SUMMARY, "summaries", None, False)
            except CoveyError as error:
                turns.note(f"the steps' reports are shown as they are: {error}")
        citations, false = await citations_in(text, ctx, trees)
        return Answer(text, citations, [*turns.notes, *([false_citations(false)] if false else [])])

    return agent
