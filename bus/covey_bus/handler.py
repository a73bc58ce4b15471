"""A Python function as a capability: its signature is the schema, its docstring the description."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any, get_type_hints

from pydantic import ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from covey_bus.context import Context
from covey_protocol.errors import Code, CoveyError


class _LeanSchema(GenerateJsonSchema):
    """Without titles: a model pays for every character."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Handler:
    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self._name, self._function = name, function
        self._is_async = inspect.iscoroutinefunction(function)
        self._context_parameter: str | None = None
        hints = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {}
        takes_any = False
        for parameter in inspect.signature(function).parameters.values():
            hint = hints.get(parameter.name, Any)
            if hint is Context:
                self._context_parameter = parameter.name
            elif parameter.kind is parameter.VAR_KEYWORD:
                takes_any = True
            else:
                default = ... if parameter.default is parameter.empty else parameter.default
                # An alias, since pydantic keeps names such as `schema` and `json` for itself.
                fields[f"a_{parameter.name}"] = (hint, Field(default, alias=parameter.name))
        config = ConfigDict(extra="allow" if takes_any else "forbid")
        self._arguments = create_model(name, __config__=config, **fields)
        self.description = inspect.getdoc(function) or ""
        self.parameters = self._arguments.model_json_schema(schema_generator=_LeanSchema)
        self.parameters.pop("title")

    def text_parameters(self) -> list[str]:
        return [
            name
            for name, schema in self.parameters["properties"].items()
            if {option.get("type") for option in schema.get("anyOf", [schema])} - {"null"}
            == {"string"}
        ]

    async def __call__(self, context: Context, args: dict[str, Any]) -> Any:
        try:
            checked = self._arguments.model_validate(args)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise CoveyError(
                Code.INVALID_ARGUMENTS, f"{self._name}: argument '{where}': {first['msg'].lower()}"
            ) from None
        keywords = {name[2:]: value for name, value in checked.__dict__.items()}
        keywords |= checked.model_extra or {}
        if self._context_parameter:
            keywords[self._context_parameter] = context
        try:
            if self._is_async:
                return await self._function(**keywords)
            return await asyncio.to_thread(self._function, **keywords)
        except SystemExit as error:
            # A wrapped program's `main` must end its call, not the agent.
            raise CoveyError(Code.INTERNAL, f"'{self._name}' exited with {error.code}") from None
